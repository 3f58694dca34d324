"""A stop string is an ordinary word, a single character or whitespace.

Every reply that holds it is cut there. It is only a warning where the template has no other way to end
a reply.

Bad:
    stop_strings = ["user"]

Good:
    stop_strings = []
"""

import re
from collections.abc import Iterator

from rolecall.checks import stops
from rolecall.checks.rules import Found, Trial, quoted

_ORDINARY = re.compile(r"\s*| ?[^\W\d_]+ ?|.")


def check(trial: Trial) -> Iterator[Found]:
    ids = set(trial.template.stop_ids)
    is_needed = any(ids.isdisjoint(token.id for token in reply.ending.tokens) for reply in trial.replies)
    for string in trial.template.stop_strings:
        if _ORDINARY.fullmatch(string) and not string.isupper():
            yield Found(
                "warning" if is_needed else "error",
                string,
                f"The stop string {quoted(string)} is ordinary text, so it cuts replies short.",
                "End replies with a token that nothing else spells." if is_needed else "Remove it.",
                fix=None if is_needed else stops.without(trial, string),
                cause=("stops too soon", string),
            )
