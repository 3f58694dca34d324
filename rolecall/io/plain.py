"""Copies a caller's values into plain data, within the limits on a conversation."""

import dataclasses
import gc
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import filterfalse
from operator import length_hint
from typing import Any

import msgspec

from rolecall import limits
from rolecall.errors import ConversationError
from rolecall.io.text import lone_surrogate

_TEXT = frozenset({str})
_SCALARS = frozenset({type(None), bool, int, float})
_JSON = _SCALARS | {str, dict, list}
_FEW_ITEMS = 12
_DEEPEST_JSON = 64


class PlainCopier:
    """Templates only ever see JSON types. An image or a tensor becomes `<Image>`, as in transformers."""

    def __init__(self) -> None:
        self._room = self._most_texts = limits.CONVERSATION.value
        self._max_depth = limits.NESTING.value

    def copy(self, value: object, name: str) -> Any:
        if type(value) is list and len(value) > _FEW_ITEMS and (size := self._size_if_plain(value)):
            self._room -= size
            return msgspec.to_builtins(value)
        texts: list[str] = []
        if type(value) is list:
            copied = self._filled(value.copy(), texts, 1)
        else:
            [copied] = self._filled([value], texts, 0)
        self._room -= sum(map(len, texts))
        if self._room >= 0 and (wide := [*filterfalse(str.isascii, texts)]):
            try:
                self._room -= sum(map(len, map(str.encode, wide))) - sum(map(len, wide))
            except UnicodeEncodeError:
                path, character = next(_surrogates(copied, name))
                raise ConversationError(
                    f"{path} holds a lone surrogate ({character}), which is not valid Unicode. "
                    "It is usually half of an emoji that was cut in two."
                ) from None
        if self._room < 0:
            raise limits.CONVERSATION.error()
        return copied

    def _size_if_plain(self, value: list[Any]) -> int | None:
        """None unless it has only JSON's types, and is within the limits. No Python runs for each item."""
        level: list[Any] = [value]
        room = self._room
        for _ in range(int(min(self._max_depth, _DEEPEST_JSON))):
            if not _JSON.issuperset(map(type, level)) or (room := room - sum(map(length_hint, level))) < 0:
                return None
            # What these hold, but for keys that are exactly `str`.
            if not (level := gc.get_referents(*level)):
                with suppress(OverflowError, ValueError):  # A huge number, or a lone surrogate.
                    size = len(msgspec.msgpack.encode(value))
                    return size if size <= self._room else None
        return None

    def _filled(self, copied: Any, texts: list[str], depth: int) -> Any:
        """A new list or dictionary, with its items copied too. All their strings are added to `texts`."""
        if depth > self._max_depth:
            raise limits.NESTING.error()
        if type(copied) is not dict:
            items: Any = enumerate(copied)
        elif _TEXT.issuperset(map(type, copied)):
            texts += copied
            items = copied.items()
        else:
            copied = dict(zip(self._filled(list(copied), texts, depth), copied.values(), strict=True))
            items = copied.items()
        self._room -= 1
        # Checked as it goes, or one list that is held many times over would fill the memory.
        if self._room < 0 or len(texts) > self._most_texts:
            raise limits.CONVERSATION.error()
        for key, item in items:
            kind = type(item)
            if kind is str:
                texts.append(item)
            elif kind is dict or kind is list:
                copied[key] = self._filled(item.copy(), texts, depth + 1)
            elif kind in _SCALARS:
                self._room -= 1
            elif kind is tuple:
                copied[key] = tuple(self._filled(list(item), texts, depth + 1))
            else:
                [copied[key]] = self._filled([_simplified(item)], texts, depth)
        return copied


def _surrogates(value: object, path: str) -> Iterator[tuple[str, str]]:
    """Looked for only when there is one, so that good input does not pay for paths."""
    if isinstance(value, str) and (character := lone_surrogate(value)):
        yield path, character
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            inner = path + (f".{ascii(key)[1:-1]}" if isinstance(key, str) else f"[{key}]")
            yield from _surrogates(key, inner)
            yield from _surrogates(item, inner)


def _simplified(value: Any) -> Any:
    for kind, convert in _BASES:
        if isinstance(value, kind):
            return convert(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(getattr(value, "model_dump", None)):
        return value.model_dump()
    if any(base.__module__ == "numpy" and base.__name__ == "generic" for base in type(value).__mro__):
        return value.item()
    return f"<{type(value).__name__}>"


_BASES: list[tuple[type, Any]] = [
    (str, str.__str__),
    (int, int.__int__),
    (float, float.__float__),
    (Mapping, dict),
    (list, list),
    (tuple, tuple),
]
