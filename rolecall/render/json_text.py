"""transformers' `tojson`, which escapes no HTML."""

import json
from typing import Any

import msgspec

from rolecall.render import render_limits
from rolecall.render.values import serialized, strings_in

_WRITTEN_ALIKE = frozenset({type(None), bool, int})
_WIDEST_INDENT = 4
_MOST_ITEMS = 100_000
_encode = msgspec.json.Encoder().encode
_format = msgspec.json.format


def plain_tojson(
    value: object,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """For an engine that keeps no origins."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def tojson(
    x: object,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    has_usual_indent = indent is None or (type(indent) is int and 0 < indent <= _WIDEST_INDENT)
    if has_usual_indent and not (ensure_ascii or sort_keys) and separators is None and _is_plain(x):
        try:
            return _format(_encode(x), indent=indent or 0).decode()  # type: ignore[arg-type]
        except TypeError, ValueError, RecursionError:  # Such as for a key that is null.
            pass
    strings = strings_in(x, sort_keys)
    render_limits.check_counts(indent)
    text = plain_tojson(x, ensure_ascii, indent, separators, sort_keys)
    quote = json.encoder.encode_basestring_ascii if ensure_ascii else json.encoder.encode_basestring
    return serialized(text, strings, quote)


def _is_plain(value: object) -> bool:
    """Whether it has an ordinary size and no origins, and msgspec writes it as `json` does."""
    items: list[Any] = [value]
    size = 0
    for item in items:
        if type(item) is str:
            size += len(item)
        elif type(item) is dict:
            items += item
            items += item.values()
            if len(items) > _MOST_ITEMS:
                return False
        elif type(item) is list and len(items) + len(item) <= _MOST_ITEMS:
            items += item
        # The two spell an exponent differently.
        elif type(item) not in _WRITTEN_ALIKE and not (type(item) is float and 1e-4 <= abs(item or 1) < 1e15):
            return False
    return size < render_limits.current.get().size
