"""`{% generation %}` leaves out a reply's stop token, or the reply itself.

Training on replies alone learns only what is inside these blocks. Without the stop token, the model
never learns to stop.

Bad:
    {%- endgeneration %}{{- '<|im_end|>' }}{%- generation %}

Good:
    {{- '<|im_end|>' }}
"""

from collections.abc import Iterator

from rolecall.checks import loss_masks
from rolecall.checks.replies import Reply, split_at_reasoning
from rolecall.checks.rules import Found, Passage, Trial, quoted
from rolecall.placement import Placed


def check(trial: Trial) -> Iterator[Found]:
    for reply, marked in loss_masks.marked_replies(trial):
        wanted = [(f"the {piece.kind}", spans[0]) for piece, _, spans, _ in _said(trial, reply) if spans]
        stop = [token for token in reply.ending.tokens if token.id in trial.template.stop_ids][:1]
        wanted += [(f"the stop token {quoted(token.text)}", (token.start, token.end)) for token in stop]
        for what, span in wanted:
            if not loss_masks.touches(marked, *span):
                message = f"The generation block leaves out {what}, so training never teaches it."
                remedy = "Put the whole reply and its stop token inside the block."
                yield Found("error", what, message, remedy, Passage(reply.body.outcome, span))
                break


def _said(trial: Trial, reply: Reply) -> Iterator[Placed]:
    last = len(reply.body.outcome.probe.conversation.messages) - 1
    # With reasoning switched off, the prompt closes its block, which is then not the model's to write.
    is_switched_off = reply.prompt and "/" in split_at_reasoning(reply.prompt.text)[1]
    for placed in trial.placed(reply.body.outcome):
        if placed.piece.message == last and not (is_switched_off and placed.piece.kind == "reasoning"):
            yield placed
