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
from rolecall.checks.findings import Found, quoted
from rolecall.checks.trial import Trial

GROUP = "Tokens"


def check(trial: Trial) -> Iterator[Found]:
    pad = trial.template.special_tokens.get("pad_token")
    for reply in trial.replies:
        token = stops.terminator(trial, reply)
        if token and token.text == pad:
            yield Found(
                "warning",
                token.text,
                f"{quoted(pad)} both ends replies and pads batches, so fine-tuning may mask every stop.",
                "Before fine-tuning, pad with another token, or mask padding by position.",
                reply.ending.outcome,
                (token.start, token.end),
            )
