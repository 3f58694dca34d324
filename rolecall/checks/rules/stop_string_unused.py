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
from rolecall.checks.findings import Found, quoted
from rolecall.checks.probing import Outcome
from rolecall.checks.trial import Trial
from rolecall.render.syntax import spelling

GROUP = "Stops"


def check(trial: Trial) -> Iterator[Found]:
    for string in trial.template.stop_strings:
        spelled = (text for source in trial.template.sources.values() for text in spelling(source).strings)
        is_written = any(_writes(outcome, string) for outcome in trial.rendered) or any(
            string in text for text in spelled
        )
        if trial.rendered and not is_written and not any(marker in string for marker in trial.markers):
            message = f"The template never writes the stop string {quoted(string)}."
            yield Found(
                "warning",
                string,
                message,
                "Remove it, unless the model is known to write it.",
                fix=stops.without_string(trial, string),
                cause=("stops too soon", string),
                is_effect=True,
            )


def _writes(outcome: Outcome, string: str) -> bool:
    spans = (match.span() for match in re.finditer(re.escape(string), outcome.text))
    return any(next(outcome.rendered.template_spans(*span), None) for span in spans)
