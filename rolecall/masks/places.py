"""Where a reply lies among a prompt's input, and which replies a template treats alike.

Rendering up to every reply is quadratic. So in a long chat only a few replies of each kind get renders
of their own, and they answer for the others.
"""

import re
from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

from rolecall.masks.chat import Chat
from rolecall.masks.inputs import Written
from rolecall.origin import field_of

MOST_RENDERED = 16
"""A chat with more trained replies is long."""

NUMBERS = re.compile(r"-?\d(?:[-+\d.,e ]*\d)?")
"""Counters and numeric arguments have no path, so they lie among the template's text."""


class Place(NamedTuple):
    """A reply's input runs from `first` to `last`, with only template text from `opening` to `closing`."""

    message: int
    own: list[Written]
    opening: int
    first: int
    last: int
    closing: int


def place_of(chat: Chat, message: int, floor: int = 0) -> Place:
    inputs = chat.inputs
    own = [written for written in inputs.of(message) if written.start >= floor]
    closing = inputs.next_after(message, own[0].start if own else floor)
    own = [written for written in own if written.start < closing]
    first, last = (own[0].start, own[-1].end) if own else (closing, closing)
    return Place(message, own, inputs.end_before(first), first, last, closing)


def stop_after(chat: Chat, place: Place, start: int) -> re.Match[str] | None:
    """The first stop after the reply. A call's name may be written again, with its result."""
    firsts = {written.path: written.end for written in reversed(place.own)}
    whole = chat.whole
    stops = chat.recipe.stop_pattern.finditer(whole.text, max([start, *firsts.values()]), place.closing)
    return next((stop for stop in stops if whole.origin_between(*stop.span()).kind != "input"), None)


def kind_of(chat: Chat, place: Place) -> Hashable:
    """The text around a reply, and what was written of it and of the messages that it answers."""
    text, first = chat.whole.text, place.message
    while first and chat.roles[first - 1] != "assistant":
        first -= 1
    stop = stop_after(chat, place, place.first)
    return (
        NUMBERS.sub("0", text[place.opening : place.first]),
        NUMBERS.sub("0", text[stop.start() if stop else place.last : place.closing]),
        frozenset(_fields_written(chat, index) for index in range(first, place.message + 1)),
    )


def _fields_written(chat: Chat, index: int) -> Hashable:
    """Its role and number of calls, and whether all the text of each field was written."""
    lengths: Counter[str] = Counter()
    for written in chat.inputs.of(index):
        lengths[field_of(written.path).partition(".")[2]] += written.end - written.start
    message = chat.conversation.messages[index]
    fields = frozenset((key, lengths[key] >= _length(value)) for key, value in message.items() if value)
    calls = message.get("tool_calls")
    return str(chat.roles[index]), isinstance(calls, list) and len(calls), fields


def _length(value: Any) -> int:
    if isinstance(value, str):
        return len(value.strip())
    parts = [part for part in value if isinstance(part, dict)] if isinstance(value, list) else []
    return max(1, sum(_length(part["text"]) for part in parts if "text" in part))
