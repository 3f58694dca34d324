"""A stop string belongs to no part of this template.

The model was not trained to write it at the end of a turn, so it can only cut a reply that happens to
hold it. It is usually left over from another format.

Bad:
    stop_strings = ["### Human:"]

Good:
    stop_strings = []
"""

import re
from collections.abc import Iterator

from rolecall.checks import stops
from rolecall.checks.rules import Found, Trial, matches, quoted
from rolecall.render.syntax import spelling


def check(trial: Trial) -> Iterator[Found]:
    for string in trial.template.stop_strings:
        spelled = (text for source in trial.template.sources.values() for text in spelling(source).strings)
        is_written = _writes(trial, string) or any(string in text for text in spelled)
        if trial.rendered and not is_written and not any(marker in string for marker in trial.markers):
            yield Found(
                "warning",
                string,
                f"The template never writes the stop string {quoted(string)}.",
                "Remove it, unless the model is known to write it.",
                fix=stops.without(trial, string),
                cause=("stops too soon", string),
                is_effect=True,
            )


def _writes(trial: Trial, string: str) -> bool:
    found = matches(re.escape(string), trial.rendered)
    return any(next(outcome.rendered.template_spans(*span), None) for outcome, span in found)
