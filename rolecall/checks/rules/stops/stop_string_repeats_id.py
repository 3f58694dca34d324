"""A stop string spells a token that is already a stop ID.

The ID stops first, so the string only ever matches a reply that quotes the token as ordinary text, and
cuts it.

Bad:
    stop_strings = ["<|im_end|>"]

Good:
    stop_strings = []
"""

from collections.abc import Iterator

from rolecall.checks import stops
from rolecall.checks.rules import Found, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    by_text = {trial.vocabulary.text(token_id): token_id for token_id in trial.template.stop_ids}
    for string in trial.template.stop_strings:
        if string in by_text:
            yield Found(
                "warning",
                string,
                f"The stop string {quoted(string)} repeats stop ID {by_text[string]}.",
                "Remove the string, and keep the ID.",
                fix=stops.without(trial, string),
            )
