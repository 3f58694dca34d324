r"""`{% generation %}` covers text that the model is given.

Training on replies alone then also teaches the model to write the user's turn, or the header that opens
its own.

Bad:
    {%- generation %}{{ '<|im_start|>' + m.role + '\n' }}{% endgeneration %}

Good:
    {{- '<|im_start|>' + m.role + '\n' }}
"""

from collections.abc import Iterator

from rolecall.checks import loss_masks
from rolecall.checks.replies import split_at_reasoning
from rolecall.checks.rules import Found, Passage, Trial, quoted
from rolecall.io.prefixes import shared_start


def check(trial: Trial) -> Iterator[Found]:
    remedy = "Open the block after the generation prompt, and only for the assistant."
    cause = "mask covers the prompt"
    for reply, marked in loss_masks.marked_replies(trial):
        outcome = reply.body.outcome
        messages = outcome.probe.conversation.messages
        for piece, _, spans, _ in trial.placed(outcome):
            is_given = piece.message is None or messages[piece.message]["role"] != "assistant"
            if is_given and spans and loss_masks.touches(marked, *spans[0]):
                message = f"A generation block covers the {piece.kind}, so the model is trained to write it."
                yield Found("error", piece.kind, message, remedy, Passage(outcome, spans[0]), cause=cause)
        if reply.prompt and reply.opening:
            header = split_at_reasoning(shared_start(reply.prompt.text, reply.opening.text))[0]
            start = reply.opening.span[0]
            end = start + len(header.rstrip())
            given = [token for token in outcome.tokens_in((start, end)) if token.end <= end]
            covered = [token for token in given if loss_masks.touches(marked, token.start, token.end)]
            if covered:
                at = Passage.of(outcome, *covered)
                message = f"A generation block covers the prompt's {quoted(at.text)}."
                yield Found("warning", "generation prompt", message, remedy, at, cause=cause)
