"""Whether a conversation's prompt stays as it is when a turn is added."""

from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from rolecall.checks.replies import REASONING_TAG, Between
from rolecall.checks.trial import Trial
from rolecall.tokens.encoding import Token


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
    if earlier.outcome.text[: earlier.span[0]] == later.outcome.text[: later.span[0]]:
        return None
    old, new = (each.outcome.tokens_in((0, each.span[0])) for each in (earlier, later))
    ids = [token.id for token in old], [token.id for token in new]
    first = Prefix.similarity(*ids)
    kept = Postfix.similarity(ids[0][first:], ids[1][first:])
    before, after = _stretch(earlier, old, first, kept), _stretch(later, new, first, kept)
    return HistoryChange(_what(before, after), before, after)


def _stretch(within: Between, tokens: list[Token], first: int, kept: int) -> Between:
    start = tokens[first - 1].end if first else 0
    return Between(
        within.outcome, (start, max([start, *(t.end for t in tokens[first : len(tokens) - kept])]))
    )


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
