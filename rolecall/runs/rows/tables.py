"""CSV and TSV, with a header that names the columns."""

import csv
import json
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rolecall import limits
from rolecall.io.wording import counted
from rolecall.requests import columns
from rolecall.runs.rows.piece import Format, Piece
from rolecall.runs.rows.source import Source, Text

_DELIMITERS = ",\t;|"
_LINES_TO_HEADER = 20
_LONGEST_HEADER = 100_000


class _Header(NamedTuple):
    number: int
    line: str
    delimiter: str
    names: list[str]


def _headers(source: Source) -> Iterator[_Header]:
    """Each of the first lines, split at each delimiter."""
    text = Text(source)
    for number in range(1, _LINES_TO_HEADER + 1):
        line = text.line(_LONGEST_HEADER)
        for delimiter in _DELIMITERS:
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            yield _Header(number, line, delimiter, names)
        if not line.endswith("\n"):
            return


class Table:
    """The header is the first line that names a shape's columns: a title may stand above it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        csv.field_size_limit(2**31 - 1)  # The limit on a row is checked as its lines are read.
        named = (header for header in _headers(source) if columns.could_be_rows(header.names))
        widest = max(islice(_headers(source), len(_DELIMITERS)), key=lambda header: len(header.names))
        self._header, line, self._delimiter, names = next(named, widest)
        self._is_spaced = line.count(f"{self._delimiter} ") == len(names) - 1 > 0
        self.columns: Sequence[str] = names
        self.format: Format = "tsv" if self._delimiter == "\t" else "csv"
        self._kept = [(index, name) for index, name in enumerate(names) if columns.is_known(name)]

    def pieces(self, size: int) -> Iterator[tuple[Piece, float]]:
        text = Text(self._source)
        lines = _Lines(text)
        while lines.number <= self._header and lines.pull():
            pass
        records = csv.reader(lines, delimiter=self._delimiter, strict=True, skipinitialspace=self._is_spaced)
        while True:
            number = lines.begin()
            try:
                piece = self._piece(number, next(records), lines)
            except StopIteration:
                break
            except _TooLongError:
                lines.pass_record()
                piece = Piece(number, f"{limits.CONVERSATION.error()}{lines.extent()}")
            except csv.Error:
                piece = Piece(number, lines.pass_broken_record())
            if text.bytes.fault and lines.is_over:
                break
            if piece:
                yield piece, text.bytes.progress
        if text.bytes.fault:
            yield Piece(number, text.bytes.fault), 1

    def _piece(self, number: int, cells: list[str], lines: _Lines) -> Piece | None:
        """None for an empty row, and for the header again, as joined files have it."""
        if not any(cell.strip(" \t\x1a") for cell in cells) or self._is_header(cells):
            return None
        if len(cells) != len(self.columns):
            counts = f"{counted(len(cells), 'field')}, and the header has {len(self.columns):,}"
            return Piece(number, f"The row has {counts}.{lines.extent()}")
        row = json.dumps({name: cells[index] for index, name in self._kept}, ensure_ascii=False)
        return Piece.of_json(number, row, lines.limit)

    def _is_header(self, cells: list[str]) -> bool:
        return cells[1:] == self.columns[1:] and cells[0].strip('\ufeff"') == self.columns[0]


class _TooLongError(Exception):
    pass


class _Lines:
    """Feeds the CSV parser, and after a bad record finds where the next one starts."""

    def __init__(self, text: Text) -> None:
        self.number = 1
        self.limit = text.limit
        self.is_over = False
        self._text = text
        self._ahead: deque[str] = deque()
        self.begin()

    def begin(self) -> int:
        self._first = self.number
        self._record: list[str] = []
        self._size = 0
        self._ran_out = False
        return self.number

    def pull(self) -> str:
        line = self._ahead.popleft() if self._ahead else self._text.line()
        is_whole = line.endswith("\n")
        self.number += is_whole
        self.is_over = not is_whole and len(line) <= self.limit
        return line

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        if not (line := self.pull()):
            self._ran_out = True
            raise StopIteration
        self._record.append(line)
        self._size += len(line)
        if self._size > self.limit:
            raise _TooLongError
        return line

    def extent(self) -> str:
        return f" It runs to line {self.number - 1:,}." if self.number - 1 > self._first else ""

    def pass_record(self) -> None:
        """Goes on to the end of a line where every quote is closed."""
        quotes = sum(line.count('"') for line in self._record)
        line = self._record[-1]
        while (quotes % 2 or not line.endswith("\n")) and (line := self.pull()):
            quotes += line.count('"')

    def pass_broken_record(self) -> str:
        """It ends where its quotes pair up. If they never do, only its first line is given up."""
        if self._ran_out:
            return f"A quote in the row is never closed, or the file is cut short.{self.extent()}"
        quotes = sum(line.count('"') for line in self._record)
        while quotes % 2 and self._size <= self.limit and (line := self.pull()):
            self._record.append(line)
            self._size += len(line)
            quotes += line.count('"')
        if quotes % 2 and len(self._record) > 1:
            self._ahead.extendleft(reversed(self._record[1:]))
            self.number = self._first + 1
            self.is_over = False
        return f"A quote in the row is not closed, or not doubled inside a field.{self.extent()}"
