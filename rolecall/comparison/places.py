"""Where in a conversation a difference lies, in words."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from functools import cache

from rolecall.checks.probing import Outcome, Prober
from rolecall.comparison.hunks import field_of, inputs_of
from rolecall.comparison.pair import Spot
from rolecall.conversation import REASONING_FIELDS
from rolecall.io.prefixes import shared_length
from rolecall.origin import Origin

_MOST_NAMED = 3
_OF_ROLES = {
    "system": "the system prompt",
    "developer": "developer messages",
    "user": "user messages",
    "assistant": "replies",
    "tool": "tool results",
}
_OF_FIELDS = {"tools": "the tool definitions", "tool_calls": "tool calls", "documents": "documents"}
_OF_FIELDS |= dict.fromkeys(REASONING_FIELDS, "reasoning")
_PREAMBLE = "the text before the first message"
_GENERATION_PROMPT = "the generation prompt"


class Places:
    """Names the places of spots, by the input and the stop tokens around them."""

    def __init__(self, before: Prober, after: Prober) -> None:
        self._probers = before, after
        self._inputs_of = cache(_named_inputs)

    def where(self, spots: Iterable[Spot]) -> str:
        names = [name for name, _ in Counter(map(self._of_spot, spots)).most_common()]
        if len(names) > _MOST_NAMED:
            return f"in {', '.join(names[: _MOST_NAMED - 1])} and elsewhere"
        return "in " + " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))

    def _of_spot(self, spot: Spot) -> str:
        if spot.hunk and spot.hunk.removed:
            return self._name(self._probers[0], spot.pair.before, spot.hunk.old)
        return self._name(self._probers[1], spot.pair.after, range(*spot.span))

    def _name(self, prober: Prober, outcome: Outcome, span: range) -> str:
        inputs = self._inputs_of(outcome)
        index = bisect_right(inputs, span.start, key=lambda each: each[1].stop)
        following = inputs[index] if index < len(inputs) else None
        if following and following[1].start < span.stop:
            return _noun(following[0])
        if not following and _is_in_generation_prompt(prober, outcome, span):
            return _GENERATION_PROMPT
        if not index:
            ends_a_turn = following and _stop_in(prober, outcome, span.start, following[1].start)
            is_own = following and span.start and (not ends_a_turn or field_of(following[0]) == "tools")
            return _noun(following[0]) if following and is_own else _PREAMBLE
        previous = inputs[index - 1]
        if following and _has_ended(prober, outcome, previous, following[0], span):
            return _noun(following[0])
        return _noun(previous[0])


def _named_inputs(outcome: Outcome) -> list[tuple[Origin, range]]:
    found = inputs_of(outcome.rendered)
    return [(origin, run) for origin, run in found if origin.role or field_of(origin) in _OF_FIELDS]


def _noun(origin: Origin) -> str:
    return _OF_FIELDS.get(field_of(origin)) or _OF_ROLES.get(origin.role or "", "messages of other roles")


def _is_in_generation_prompt(prober: Prober, outcome: Outcome, span: range) -> bool:
    if not outcome.probe.conversation.add_generation_prompt:
        return False
    unprompted = prober.run(outcome.probe.changed(add_generation_prompt=False))
    return not unprompted.error and span.start >= shared_length(unprompted.text, outcome.text)


def _stop_in(prober: Prober, outcome: Outcome, start: int, end: int) -> bool:
    return any(token.id in prober.template.stop_ids for token in outcome.tokens_in((start, end)))


def _has_ended(
    prober: Prober, outcome: Outcome, previous: tuple[Origin, range], following: Origin, span: range
) -> bool:
    """Whether what lies between two inputs has, by this span, begun to open the second."""
    start = previous[1].stop
    if outcome.text[span.start : span.stop].isspace():
        span = range(start + len(outcome.text[start : span.start].rstrip()) - 1, span.stop)
    if _noun(previous[0]) == _OF_FIELDS["tools"] or _stop_in(prober, outcome, span.start, span.stop):
        return _stop_in(prober, outcome, start, span.start)
    is_same_message = (previous[0].path or "").split(".")[0] == (following.path or "").split(".")[0]
    if is_same_message:
        return field_of(following) == "tool_calls"
    return any(token.control and "/" not in token.text for token in outcome.tokens_in((start, span.start)))
