"""The padding token is the token that ends replies.

Trainers that mask padding by its ID also mask every stop, so the fine-tuned model never learns to stop.
Serving is not affected.

Bad:
    pad_token = "<|im_end|>"

Good:
    pad_token = "<|endoftext|>"
"""

from collections.abc import Iterator

from rolecall.checks import stops
from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    pad = trial.template.special_tokens.get("pad_token")
    for reply in trial.replies:
        token = stops.terminator(trial, reply)
        if token and token.text == pad:
            message = f"{quoted(pad)} both ends replies and pads batches, so fine-tuning may mask every stop."
            remedy = "Before fine-tuning, pad with another token, or mask padding by position."
            yield Found("warning", token.text, message, remedy, Passage.of(reply.ending.outcome, token))
