"""A GGUF's metadata, read within bounds and without touching its tensors."""

import io
import os
import stat
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from rolecall import limits
from rolecall.errors import LoadError

UINT32, INT32, BOOL, STRING, ARRAY = 4, 5, 7, 8, 9
_CODES = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_MOST_KEYS = 65_536
# The largest real vocabularies have about a million tokens and merges together.
_MOST_ITEMS = 4_000_000
_NOUNS = {bytes: "text", int: "a whole number", float: "a number", bool: "true or false"}


@dataclass(frozen=True)
class Header:
    """`spans` say where each key and its value lie in the file, and `end` where the last one ends."""

    name: str
    values: Mapping[str, Any] = field(repr=False)
    spans: Mapping[str, tuple[int, int]] = field(repr=False)
    tensors: int
    end: int

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        value = self.values.get(key)
        if value is not None and type(value) is not kind:
            raise LoadError(f"In {self.name}, {key[:80]} must be {_NOUNS[kind]}.")
        return default if value is None else value

    def text(self, key: str) -> str:
        return self._decoded(key, [self.get(key, bytes, b"")])[0]

    def items(self, key: str, *kinds: type) -> list[Any]:
        values = self.values.get(key, [])
        if not isinstance(values, list) or (values and type(values[0]) not in kinds):
            raise LoadError(f"In {self.name}, {key} must be a list, with {_NOUNS[kinds[0]]} in each place.")
        return values

    def texts(self, key: str) -> list[str]:
        return self._decoded(key, self.items(key, bytes))

    def _decoded(self, key: str, values: list[bytes]) -> list[str]:
        try:
            return [value.decode() for value in values]
        except UnicodeDecodeError as error:
            place = f", item {values.index(error.object):,}," if len(values) > 1 else ""
            raise LoadError(f"In {self.name}, {key[:80]}{place} is not valid UTF-8.") from None


class Cursor:
    """Reads values in order. A length is checked before anything is read or allocated for it."""

    def __init__(self, file: BinaryIO, name: str, position: int = 0) -> None:
        self.name, self.place = name, "its first bytes"
        self.size, self.position = file.seek(0, os.SEEK_END), file.seek(position)
        self._file, self._bound, self._items = file, min(self.size, limits.TOKENIZER.value), 0

    def take(self, count: int) -> bytes:
        self._require(count)
        data = self._file.read(count)
        if len(data) < count:
            raise self._cut()
        self.position += count
        return data

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def string(self) -> bytes:
        return self.take(self.number(8))

    def value(self, kind: int) -> Any:
        if kind != ARRAY:
            return self._values(kind, 1)[0]
        kind, count = self.number(4), self.number(8)
        self._items += count
        if self._items > _MOST_ITEMS:
            raise self.damaged(f"{self.place} claims {count:,} items")
        return self._values(kind, count)

    def damaged(self, fault: str) -> LoadError:
        return LoadError(f"{self.name} is damaged: {fault}. Download or convert it again.")

    def _values(self, kind: int, count: int) -> list[Any]:
        if kind == STRING:
            self._require(8 * count)
            return [self.string() for _ in range(count)]
        if kind not in _CODES:
            raise self.damaged(f"{self.place} has the type {kind}, which llama.cpp does not read")
        layout = struct.Struct(f"<{count}{_CODES[kind]}")
        return list(layout.unpack(self.take(layout.size)))

    def _require(self, count: int) -> None:
        if self.position + count > self._bound:
            raise self._cut() if self.position + count > self.size else limits.TOKENIZER.error()

    def _cut(self) -> LoadError:
        return LoadError(
            f"{self.name} is cut short or damaged: it ends after {self.size:,} bytes, within {self.place}."
        )


def parse(file: BinaryIO, name: str) -> Header:
    cursor = Cursor(file, name)
    _check_start(cursor)
    tensors, count = cursor.number(8), cursor.number(8)
    if count > _MOST_KEYS or tensors > _MOST_ITEMS:
        raise cursor.damaged(f"it claims {count:,} keys and {tensors:,} tensors")
    values: dict[str, Any] = {}
    spans = {}
    for index in range(count):
        start, cursor.place = cursor.position, f"key {index + 1} of {count}"
        key = _key(cursor, values)
        values[key], spans[key] = cursor.value(cursor.number(4)), (start, cursor.position)
    header = Header(name, values, spans, tensors, cursor.position)
    if number := header.get("split.no", int):
        raise LoadError(
            f"{name} is part {number + 1} of a split GGUF. "
            "Only the first part, with 00001 in its name, holds the tokenizer and the template."
        )
    return header


def read(path: Path) -> Header:
    with opened(path) as file:
        return parse(file, path.name)


def parse_bytes(data: bytes, name: str) -> Header:
    return parse(io.BytesIO(data), name)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise LoadError(f"{path} is not a file.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise LoadError(f"{path} cannot be read: {error.strerror}.") from None


def _check_start(cursor: Cursor) -> None:
    start = cursor.take(min(4, cursor.size))
    if start != b"GGUF":
        hints = {b"": "is empty", b"vers": "seems to be a Git LFS pointer, not the GGUF itself"}
        raise LoadError(
            f"{cursor.name} {hints.get(start, 'is not a GGUF file: it does not start with GGUF')}."
        )
    version = cursor.number(4)
    if version not in (2, 3):
        found = "big-endian" if version in (2 << 24, 3 << 24) else f"of version {version}"
        raise LoadError(f"{cursor.name} is a GGUF {found}. Rolecall reads little-endian versions 2 and 3.")


def _key(cursor: Cursor, known: Mapping[str, Any]) -> str:
    try:
        key = cursor.string().decode()
    except UnicodeDecodeError:
        raise cursor.damaged(f"{cursor.place} is not valid UTF-8") from None
    cursor.place = f"{key!r:.80}"
    if key in known:
        raise cursor.damaged(f"it has {cursor.place} twice")
    return key
