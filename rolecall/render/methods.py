"""String methods. Each runs as it does in stock Python, and then has its spans attached."""

from collections.abc import Callable, Sequence
from typing import Any

import markupsafe

from rolecall.render import render_limits
from rolecall.render.spans import are_plain, joined, part_of, spans_between, spans_of, traced, with_spans
from rolecall.render.values import adopted, blended, text_of

_PADDING = {"center", "expandtabs", "ljust", "rjust", "to_bytes", "zfill"}
_CASES = {"capitalize", "casefold", "lower", "swapcase", "title", "upper"}
_SPLITS = {"partition", "rpartition", "rsplit", "split", "splitlines"}


def call_method(method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call a bound method of a string, number or container."""
    subject, name = method.__self__, method.__name__
    if name in _PADDING:
        render_limits.check_counts(*args, *kwargs.values())
    if not isinstance(subject, str):
        return method(*args, **kwargs)
    if name == "join" and len(args) == 1 and not kwargs:
        items = list(args[0])
        return join(lambda: method(items), subject, items)
    if name == "replace" and len(args) > 1:
        return replace(lambda: method(*args, **kwargs), subject, *args[:3])
    return _attached(method(*args, **kwargs), subject, name, [*args, *kwargs.values()])


def _attached(result: Any, subject: str, name: str, arguments: list[Any]) -> Any:
    if are_plain([subject, *arguments]):
        return result
    if name in _SPLITS:
        separator = next((item for item in arguments if isinstance(item, str)), "")
        return type(result)(located(result, subject, len(separator) if name.endswith("split") else 0))
    if not isinstance(result, str):
        return result
    if name == "strip":
        return stripped(result, subject, *arguments)
    if name in ("lstrip", "removeprefix"):
        return _part(result, subject, len(subject) - len(result))
    if name in ("rstrip", "removesuffix"):
        return _part(result, subject, 0)
    if name in _CASES:
        return recased(result, subject, getattr(str, name))
    return blended(result, subject, arguments)


def _part(result: str, subject: str, start: int) -> str:
    if not str.startswith(subject, result, start):
        return blended(result, subject)
    return with_spans(result, spans_between(subject, start, start + len(result)))


def stripped(result: str, subject: str, characters: str | None = None) -> str:
    if len(result) == len(subject) and type(result) is str:
        return text_of(subject)
    return _part(result, subject, len(subject) - len(str.lstrip(subject, characters)))


def located(parts: Sequence[str], subject: str, gap: int) -> list[str]:
    """The parts of a split, found in order. Without a `gap`, only whitespace lies between them."""
    found, position = [], 0
    for part in parts:
        start = str.find(subject, part, position)
        found.append(_part(part, subject, max(start, position)))
        position = start + len(part) + gap
    return found


def recased(result: str, subject: str, change: Callable[[str], str]) -> str:
    if type(subject) is str:
        return result
    # A change of case never shortens a character, so an equal length means that none moved.
    if len(result) == len(subject):
        return with_spans(result, spans_of(subject))
    return adopted(result, _span_by_span(subject, change), subject)


def escaped(value: object) -> str:
    """`markupsafe.escape`, with origins."""
    if isinstance(value, markupsafe.Markup):
        return value
    rebuilt = _span_by_span(text_of(value), markupsafe.escape)
    return adopted(markupsafe.escape(value), rebuilt, value)


def _span_by_span(subject: str, change: Callable[[str], str]) -> str:
    parts, position = [], 0
    for length, origin in spans_of(subject):
        part = change(str.__getitem__(subject, slice(position, position + length)))
        parts.append(traced(part, ((len(part), origin),)))
        position += length
    return joined(parts)


def join(stock: Callable[[], str], separator: str, items: Sequence[object]) -> str:
    texts = [text_of(item) for item in items]
    render_limits.check_size(sum(map(len, texts)) + len(separator) * len(texts))
    result = stock()
    if isinstance(result, markupsafe.Markup):
        separator, texts = escaped(separator), [escaped(item) for item in items]
    rebuilt = _interleaved(separator, texts)
    return adopted(result, rebuilt, rebuilt)


def replace(stock: Callable[[], str], subject: str, old: object, new: object, count: object = -1) -> str:
    if not (isinstance(old, str) and isinstance(new, str) and isinstance(count, int)):
        return blended(stock(), subject, [old, new])
    found = str.count(subject, old)
    render_limits.check_size(
        len(subject) + (found if count < 0 else min(found, count)) * (len(new) - len(old))
    )
    result = stock()
    if are_plain((subject, new)):
        return result
    if not found:
        return adopted(result, subject, subject, [new])
    if isinstance(result, markupsafe.Markup):
        new = escaped(new)
    if old:
        kept = located(str.split(subject, old, count), subject, len(old))
    else:
        kept = ["", *(part_of(subject, index, index + 1) for index in range(len(subject))), ""]
    return adopted(result, _interleaved(new, kept), subject, [new])


def _interleaved(separator: str, texts: Sequence[str]) -> str:
    parts = [separator] * (2 * len(texts) - 1)
    parts[::2] = texts
    return joined(parts)
