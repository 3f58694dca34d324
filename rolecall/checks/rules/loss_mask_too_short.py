"""`{% generation %}` leaves out a reply's stop token, or the reply itself.

Training on replies alone learns only what is inside these blocks. Without the stop token, the model never learns to stop.

Bad:
    {%- endgeneration %}{{- '<|im_end|>' }}{%- generation %}

Good:
    {{- '<|im_end|>' }}
"""

from collections.abc import Iterator

from rolecall.checks import loss_masks
from rolecall.checks.findings import Found, quoted
from rolecall.checks.trial import Trial

GROUP = "Training"


def check(trial: Trial) -> Iterator[Found]:
    for reply, marked in loss_masks.marked_replies(trial):
        outcome = reply.body.outcome
        last = len(outcome.probe.conversation.messages) - 1
        wanted = [
            (f"the {p.item.kind}", p.spans[0])
            for p in trial.placed(outcome)
            if p.item.message == last and p.spans
        ]
        stop = [token for token in reply.ending.tokens if token.id in trial.template.stop_ids][:1]
        wanted += [(f"the stop token {quoted(token.text)}", (token.start, token.end)) for token in stop]
        for what, span in wanted:
            if not loss_masks.touches(marked, *span):
                yield Found(
                    "error",
                    what,
                    f"The generation block of a {reply.kind} leaves out {what}, so training never teaches it.",
                    "Put the whole reply and its stop token inside the block.",
                    outcome,
                    span,
                )
                break
