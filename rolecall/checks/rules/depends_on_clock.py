r"""The prompt holds the date or the time.

The same conversation gives other IDs tomorrow, so caches miss and results cannot be repeated. It is
only for information if a variable can fix the date.

Bad:
    {{- '<|im_start|>system\nToday: ' + strftime_now('%d %b %Y') + '\nTools: ' }}

Good:
    {{- '<|im_start|>system\nTools: ' }}
"""

from collections.abc import Iterator
from itertools import pairwise

from rolecall.checks.findings import Found, quoted
from rolecall.checks.probing import Outcome, Span
from rolecall.checks.trial import Trial

GROUP = "Data"


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.rendered:
        if span := _clock_in(outcome):
            varied = (
                each
                for each in trial.outcomes
                if each.probe.base == outcome.probe.base and each.probe.is_guess
            )
            fixed = next((each for each in varied if each.encoding and not _clock_in(each)), None)
            variable = fixed and next(iter(fixed.probe.conversation.variables))
            yield Found(
                "info" if variable else "warning",
                "now",
                f"The prompt holds the clock's {quoted(outcome.text[slice(*span)])}, so it changes.",
                f"Set {quoted(variable)} where prompts must repeat."
                if variable
                else "Let a variable override the date.",
                outcome,
                span,
            )
            return


def _clock_in(outcome: Outcome) -> Span | None:
    rendered = outcome.rendered
    spans = zip(pairwise([0, *rendered.ends]), rendered.origins, strict=True)
    return next((span for span, origin in spans if origin.path == "now"), None)
