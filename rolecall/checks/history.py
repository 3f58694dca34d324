"""Whether a conversation's prompt stays as it is when a turn is added."""

from collections.abc import Iterator
from typing import NamedTuple

from rolecall.checks.passages import Passage
from rolecall.checks.replies import REASONING_TAG
from rolecall.checks.trial import Trial
from rolecall.io.alignment import trimmed
from rolecall.tokens.encoding import Token


class HistoryChange(NamedTuple):
    """`what` changes: the text `before` the next turn is added, and `after`."""

    what: str
    before: Passage
    after: Passage


def changes(trial: Trial) -> Iterator[HistoryChange]:
    """Compares only up to the last message's end, since a conversation may close otherwise than a turn."""
    for reply in trial.replies:
        for earlier, later in ((reply.prompt, reply.opening), (reply.ending, reply.gap)):
            if earlier and later and (change := _change(earlier, later)):
                yield change


def _change(earlier: Passage, later: Passage) -> HistoryChange | None:
    if earlier.outcome.text[: earlier.span[0]] == later.outcome.text[: later.span[0]]:
        return None
    old, new = (each.outcome.tokens_in((0, each.span[0])) for each in (earlier, later))
    gap = trimmed([token.id for token in old], [token.id for token in new])
    before, after = _passage(earlier, old, gap.old), _passage(later, new, gap.new)
    return HistoryChange(_what(before, after), before, after)


def _passage(within: Passage, tokens: list[Token], changed: range) -> Passage:
    start = tokens[changed.start - 1].end if changed.start else 0
    return Passage(within.outcome, (start, max([start, *(tokens[index].end for index in changed)])))


def _what(before: Passage, after: Passage) -> str:
    origins = [
        origin for each in (before, after) for origin in each.outcome.rendered.origins_between(*each.span)
    ]
    if any(origin.role == "system" for origin in origins):
        return "the system prompt"
    if any((origin.path or "").startswith("tools") for origin in origins):
        return "the tools"
    around = " ".join(each.widened(16, 16).text for each in (before, after))
    is_reasoning = REASONING_TAG.search(around) or any(
        "reasoning" in (origin.path or "") for origin in origins
    )
    return "reasoning" if is_reasoning else "an earlier turn"
