"""Strings that know who wrote each of their characters.

Stock `str` operations return plain strings, whose origin is unknown, so anything that is not
traced on purpose loses trust and can never gain it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, SupportsIndex

from markupsafe import Markup

from rolecall.origin import UNKNOWN, Origin

Spans = tuple[tuple[int, Origin], ...]
"""Lengths with their origins, in order. Lengths make concatenation a copy of references."""


class Traced(str):
    """A `str` with spans. The underscores keep the sandbox from showing them to a template."""

    __slots__ = ("_ends", "_own", "_spans")
    _spans: Spans
    _ends: list[int]
    _own: str  # In a plain render, the text of a string that is all the template's.

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        return traced(str.__getitem__(self, key), _spans_at(self, key))

    def __iter__(self) -> Iterator[str]:
        characters = str.__iter__(self)
        for length, origin in spans_of(self):
            for _, character in zip(range(length), characters, strict=False):
                yield traced(character, ((1, origin),))


class TracedMarkup(Markup):
    """What `|safe` gives. It has to stay Markup, since `+` then escapes the other operand."""

    __slots__ = ("_ends", "_spans")
    _spans: Spans

    def __getitem__(self, key: SupportsIndex | slice) -> Any:
        return with_spans(super().__getitem__(key), _spans_at(self, key))


# These names reach error messages and reprs, where they must read as they do in stock Jinja.
Traced.__name__, Traced.__module__ = "str", "builtins"
TracedMarkup.__name__, TracedMarkup.__module__ = "Markup", "markupsafe"

TEXT = frozenset({str, Traced})
"""The types that are written as they are."""
_PLAIN = frozenset({str})


def are_plain(values: Iterable[object]) -> bool:
    """Whether all are strings of unknown origin, so that whatever is made of them needs no spans."""
    return _PLAIN.issuperset(map(type, values))


def traced(text: str, spans: Spans) -> str:
    result = Traced(text)
    result._spans = spans
    return result


def written_by(text: str, origin: Origin) -> str:
    result = Traced(text)
    result._spans = ((len(text), origin),) if text else ()
    return result


def with_spans(text: str, spans: Spans) -> str:
    """A copy of `text` with these spans, which is Markup if `text` is."""
    result = TracedMarkup(text) if isinstance(text, Markup) else Traced(text)
    result._spans = spans
    return result


def spans_of(text: str) -> Spans:
    spans: Spans | None = getattr(text, "_spans", None)
    if spans is None:
        return ((len(text), UNKNOWN),) if text else ()
    return spans


def origins_of(texts: Iterable[str]) -> list[Origin]:
    return [origin for text in texts for _, origin in spans_of(text)]


def joined(parts: Sequence[str]) -> str:
    text = "".join(parts)
    if are_plain(parts):
        return text
    spans: list[tuple[int, Origin]] = []
    for part in parts:
        if type(part) is Traced:
            spans += part._spans
        elif part:
            spans += spans_of(part)
    result = Traced(text)
    result._spans = tuple(spans)
    return result


def part_of(text: str, start: int, end: int) -> str:
    return traced(str.__getitem__(text, slice(start, end)), spans_between(text, start, end))


def spans_between(text: str, start: int, end: int) -> Spans:
    if start >= end:
        return ()
    spans = spans_of(text)
    if len(spans) == 1:
        return ((end - start, spans[0][1]),)
    ends = _ends_of(text)
    first, last = bisect_right(ends, start), bisect_left(ends, end)
    if first == last:
        return ((end - start, spans[first][1]),)
    head, tail = (ends[first] - start, spans[first][1]), (end - ends[last - 1], spans[last][1])
    return (head, *spans[first + 1 : last], tail)


def _ends_of(text: Any) -> list[int]:
    """Where each span ends. It is kept, so that many slices of one string are not quadratic."""
    ends: list[int] | None = getattr(text, "_ends", None)
    if ends is None:
        ends = text._ends = list(accumulate(length for length, _ in text._spans))
    return ends


def _spans_at(text: str, key: SupportsIndex | slice) -> Spans:
    picked = range(len(text))[key]
    if isinstance(picked, int):
        return spans_between(text, picked, picked + 1)
    if picked.step == 1:
        return spans_between(text, picked.start, picked.stop)
    if picked.step == -1:
        return spans_between(text, picked.stop + 1, picked.start + 1)[::-1]
    return tuple(spans_between(text, index, index + 1)[0] for index in picked)
