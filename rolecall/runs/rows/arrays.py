"""JSON files: an array of rows, an object around one, or rows that follow one another."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from rolecall.errors import RolecallError
from rolecall.requests import columns
from rolecall.requests.shapes import shape_of
from rolecall.requests.speakers import speaker_key
from rolecall.requests.values import parse
from rolecall.runs.rows.piece import Format, Piece
from rolecall.runs.rows.scanner import BrokenJSONError, Scanner
from rolecall.runs.rows.source import Source, Text

_WRAPPERS = ("data", "rows", "records", "items", "examples", "instances", "train")
_SAMPLE = 20


class JsonFile:
    """`key` names the array in the file's object. `is_array` says that the file itself is one."""

    format: Format = "json"
    columns: Sequence[str] = ()

    def __init__(self, source: Source) -> None:
        self._source = source
        self.is_array = False
        self.key: str | None = None
        scanner = Scanner(Text(source))
        with contextlib.suppress(BrokenJSONError):
            if scanner.peek() == "[":
                self.is_array = True
                first = next(filter(None, map(parsed, islice(_items(scanner), _SAMPLE))), None)
                self.is_array = not _is_message(first)
            else:
                self.key = _key_of_rows(scanner)

    def pieces(self, size: int) -> Iterator[tuple[Piece, float]]:
        text = Text(self._source)
        number = 1
        fault = ""
        try:
            for row in self._rows(Scanner(text)):
                piece = Piece.too_long(number) if row is None else Piece.of_json(number, row, text.limit)
                yield piece, text.bytes.progress
                number += 1
        except BrokenJSONError as error:
            fault = f"The file's JSON cannot be read from here on: {error}."
        if fault := text.bytes.fault or fault:
            yield Piece(number, fault), 1

    def _rows(self, scanner: Scanner) -> Iterator[str | None]:
        while first := scanner.peek():
            if self.key is not None and first == "{":
                yield from self._wrapped(scanner)
            elif self.is_array and first == "[":
                yield from _items(scanner)
            else:
                yield scanner.value()
            scanner.take(",")

    def _wrapped(self, scanner: Scanner) -> Iterator[str | None]:
        keys: list[str] = []
        for key in _keys(scanner):
            keys = [*keys[:_SAMPLE], key]
            if scanner.peek() != "[":
                scanner.value()
            elif key == self.key:
                yield from _items(scanner)
            elif _has_rows(key, scanner):
                raise BrokenJSONError(f"{key!r:.40} holds more rows, and only {self.key!r:.40} is read")
        if len(keys) <= _SAMPLE and self.key not in keys:
            raise BrokenJSONError(f"another object follows, which has no {self.key!r:.40}")


def parsed(text: str | None) -> Any:
    try:
        return parse(text or "", "The row")
    except RolecallError:
        return None


def _is_message(value: Any) -> bool:
    return bool(speaker_key(value)) and not shape_of(value)


def _items(scanner: Scanner) -> Iterator[str | None]:
    scanner.take("[")
    while not scanner.take("]"):
        yield scanner.value()
        scanner.take(",")


def _keys(scanner: Scanner) -> Iterator[str]:
    """An object's keys. The caller passes over each one's value."""
    scanner.take("{")
    while not scanner.take("}"):
        key = parsed(scanner.value())
        if not isinstance(key, str) or not scanner.take(":"):
            raise BrokenJSONError("a key in quotes and a colon were expected")
        yield key
        scanner.take(",")


def _key_of_rows(scanner: Scanner) -> str | None:
    """None if the object is a row itself."""
    seen: list[str] = []
    for key in islice(_keys(scanner), 1000):
        if scanner.peek() != "[":
            scanner.value()
        elif _has_rows(key, scanner):
            return key
        seen.append(key[:100])
        if columns.could_be_rows(seen):
            break
    return None


def _has_rows(key: str, scanner: Scanner) -> bool:
    """Judges an array by its first items, and passes over it if they are not rows."""
    for index, item in enumerate(_items(scanner)):
        if index < _SAMPLE:
            value = parsed(item)
            if shape_of(value) or (key.lower() in _WRAPPERS and isinstance(value, dict)):
                return True
    return False
