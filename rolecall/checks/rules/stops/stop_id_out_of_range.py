"""A stop ID is not in the vocabulary.

The model can never write it, and some servers refuse the request. It usually belongs to another model.

Bad:
    stop_ids = [2, 128009]

Good:
    stop_ids = [2]
"""

from collections.abc import Iterator

from rolecall.checks import stops
from rolecall.checks.rules import Found, Trial


def check(trial: Trial) -> Iterator[Found]:
    for token_id in trial.template.stop_ids:
        if token_id not in trial.vocabulary:
            yield Found(
                "warning",
                str(token_id),
                f"Stop ID {token_id} is out of range: this tokenizer has {trial.vocabulary.size:,} tokens.",
                "Remove this stop ID.",
                fix=stops.without(trial, token_id),
            )
