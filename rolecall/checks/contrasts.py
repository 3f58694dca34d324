"""Whether a prompt depends on input that has no origin, such as `false` or a list's nesting."""

from collections.abc import Sequence
from typing import Any

from rolecall.checks.probing import Outcome
from rolecall.checks.trial import Trial

Steps = Sequence[str | int]
"""The way to a value, from a conversation's field down."""

ABSENT: Any = object()


def instead(trial: Trial, outcome: Outcome, steps: Steps, other: object) -> Outcome:
    """The outcome with `other` in that place, or with nothing there if that is `ABSENT`."""
    field, *inner = steps
    given = getattr(outcome.probe.conversation, str(field))
    return trial.prober.run(outcome.probe.changed(**{str(field): _replaced(given, inner, other)}))


def is_same_with(trial: Trial, outcome: Outcome, steps: Steps, other: object) -> bool:
    return instead(trial, outcome, steps, other).text == outcome.text


def _replaced(holder: Any, steps: Steps, other: object) -> Any:
    if not steps:
        return other
    copy: Any = dict(holder) if isinstance(holder, dict) else list(holder)
    copy[steps[0]] = _replaced(holder[steps[0]], steps[1:], other) if steps[1:] else other
    if copy[steps[0]] is ABSENT:
        del copy[steps[0]]
    return copy
