"""Whether a conversation's prompt stays as it is when a turn is added."""

from collections.abc import Iterator
from os.path import commonprefix
from typing import NamedTuple

from rolecall.checks.replies import REASONING_TAG, Between
from rolecall.checks.trial import Trial


class HistoryChange(NamedTuple):
    """`what` changes: the text `before` the next turn is added, and `after`."""

    what: str
    before: Between
    after: Between


def changes(trial: Trial) -> Iterator[HistoryChange]:
    """Up to the last message's end: what closes a conversation may differ from what closes a turn."""
    for reply in trial.replies:
        for earlier, later in ((reply.prompt, reply.opening), (reply.ending, reply.gap)):
            if earlier and later and (change := _change(earlier, later)):
                yield change


def _change(earlier: Between, later: Between) -> HistoryChange | None:
    old, new = (each.outcome.text[: each.span[0]] for each in (earlier, later))
    if old == new:
        return None
    end = len(commonprefix([old[::-1], new[::-1]]))
    start = min(len(commonprefix([old, new])), len(old) - end, len(new) - end)
    before, after = (
        Between(earlier.outcome, (start, len(old) - end)),
        Between(later.outcome, (start, len(new) - end)),
    )
    return HistoryChange(_what(before, after), before, after)


def _what(before: Between, after: Between) -> str:
    origins = [
        origin for each in (before, after) for origin in each.outcome.rendered.origins_between(*each.span)
    ]
    if any(origin.role == "system" for origin in origins):
        return "the system prompt"
    if any((origin.path or "").startswith("tools") for origin in origins):
        return "the tools"
    around = " ".join(
        each.outcome.text[max(each.span[0] - 16, 0) : each.span[1] + 16] for each in (before, after)
    )
    is_reasoning = REASONING_TAG.search(around) or any(
        "reasoning" in (origin.path or "") for origin in origins
    )
    return "reasoning" if is_reasoning else "an earlier turn"
