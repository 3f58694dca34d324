"""transformers' `tojson`, which escapes no HTML."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from rolecall.render import render_limits
from rolecall.render.values import serialized, strings_in

# msgspec writes these as `json` does. It has its own way with floats.
_WRITTEN_ALIKE = frozenset({type(None), bool, int})
_INDENTS = {None: 0, 1: 1, 2: 2, 3: 3, 4: 4}
_MOST_ITEMS = 100_000
_encode = msgspec.json.Encoder().encode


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
    is_usual = (ensure_ascii, separators, sort_keys) == (False, None, False)
    if is_usual and type(indent) in (type(None), int) and indent in _INDENTS and _is_plain(x):
        with suppress(TypeError, ValueError, RecursionError):  # Such as for a key that is null.
            return msgspec.json.format(_encode(x), indent=_INDENTS[indent]).decode()
    strings = strings_in(x, sort_keys)
    render_limits.check_counts(indent)
    text = plain_tojson(x, ensure_ascii, indent, separators, sort_keys)
    quote = json.encoder.encode_basestring_ascii if ensure_ascii else json.encoder.encode_basestring
    return serialized(text, strings, quote)


def _is_plain(value: object) -> bool:
    """Whether it has an ordinary size, only types that are written alike, and no string with an origin."""
    items: list[Any] = [value]
    room = render_limits.current.get().size
    for item in items:
        if (kind := type(item)) is str:
            room -= len(item)
        elif kind is dict or kind is list:
            items += item
            if kind is dict:
                items += item.values()
            if len(items) > _MOST_ITEMS:
                return False
        elif kind not in _WRITTEN_ALIKE:
            return False
    return room > 0
