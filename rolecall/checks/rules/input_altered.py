"""A message reaches the model cut short or rewritten.

The model answers something that was not said. Adding a `|safe` string to a message escapes it as HTML,
which is easy to miss. Changed whitespace is a warning, and trimming is fine.

Bad:
    {{- text(m.content) + '<|im_end|>' | safe }}

Good:
    {{- text(m.content) + '<|im_end|>' }}
"""

from collections.abc import Iterator

from rolecall.checks.findings import Found, quoted
from rolecall.checks.trial import Trial

GROUP = "Lost input"


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.rendered:
        for item, spans, trace in trial.placed(outcome):
            if spans or trace is None:
                continue
            # A template may well defuse the control tokens that it finds in a message.
            is_defused = any(marker in item.text for marker in trial.markers)
            is_whitespace = "".join(item.text.split()) in "".join(outcome.text.split())
            yield Found(
                "info" if is_defused else "warning" if is_whitespace else trial.severity(outcome),
                item.kind,
                f"The {item.kind} {quoted(item.text)} becomes {quoted(outcome.text[slice(*trace)])}.",
                "Write the text as it was given.",
                outcome,
                trace,
                cause=("altered", outcome.line_at(trace)),
            )
