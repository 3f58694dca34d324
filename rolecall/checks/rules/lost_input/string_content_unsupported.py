"""The template reads only lists of parts, and loses a message that is a plain string.

Many vision models' templates are written so. Their processors and vLLM convert strings first, and other
programs do not.

Bad:
    {%- if false %}

Good:
    {%- if content is string %}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Trial
from rolecall.checks.selection import built_in
from rolecall.errors import RefusalError


def check(trial: Trial) -> Iterator[Found]:
    if any(outcome.probe.as_parts for outcome in trial.outcomes):
        outcome = trial.prober.run(built_in("single turn"))
        if not isinstance(outcome.error, RefusalError):
            yield Found(
                "warning",
                "content",
                f"A message whose content is a string {'fails' if outcome.error else 'is dropped'}. "
                "The other rules ran on lists of parts.",
                "Handle `content is string` too.",
                outcome,
                line=outcome.error.line if outcome.error else None,
            )
