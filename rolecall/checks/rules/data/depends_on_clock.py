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

from rolecall.checks.rules import Found, Outcome, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.rendered:
        if at := _clock_in(outcome):
            message = f"The prompt holds the clock's {quoted(at.text)}, so it changes."
            if variable := _variable_that_fixes(trial, outcome):
                yield Found("info", "now", message, f"Set {quoted(variable)} where prompts must repeat.", at)
            else:
                yield Found("warning", "now", message, "Let a variable override the date.", at)
            return


def _variable_that_fixes(trial: Trial, outcome: Outcome) -> str | None:
    varied = (
        each for each in trial.outcomes if each.probe.base == outcome.probe.base and each.probe.is_guess
    )
    fixed = next((each for each in varied if each.encoding and not _clock_in(each)), None)
    return next(iter(fixed.probe.conversation.variables)) if fixed else None


def _clock_in(outcome: Outcome) -> Passage | None:
    rendered = outcome.rendered
    spans = zip(pairwise([0, *rendered.ends]), rendered.origins, strict=True)
    return next((Passage(outcome, span) for span, origin in spans if origin.path == "now"), None)
