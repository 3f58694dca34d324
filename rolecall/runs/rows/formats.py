"""Telling a file's format from what it holds."""

from itertools import islice
from typing import Any

from rolecall import limits
from rolecall.errors import LoadError
from rolecall.requests import columns
from rolecall.requests.shapes import shape_of
from rolecall.runs.rows.arrays import JsonFile, parsed
from rolecall.runs.rows.jsonl import JsonLines
from rolecall.runs.rows.piece import Reader
from rolecall.runs.rows.source import Source, Text
from rolecall.runs.rows.tables import Table
lazy from rolecall.runs.rows.parquet import Parquet

_LINES = 20
_MOST_BLANK = 100_000
_MOST_CHARACTERS = 8_000_000
_OTHERS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh9": "compressed with bzip2",
    b"\x1f\x8b": "gzipped twice",
    b"ARROW1": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow file",
}
_ADVICE = "Give JSONL, JSON, Parquet or CSV, plain or gzipped."


def reader_of(source: Source) -> Reader:
    if source.start.startswith(b"PAR1"):
        return Parquet(source)
    for start, kind in _OTHERS.items():
        if source.start.startswith(start):
            raise LoadError(f"{source.name} is {kind}. {_ADVICE}")
    lines = _first_lines(source)
    values = [parsed(line) for line in lines]
    whole = sum(isinstance(value, dict) or bool(shape_of(value)) for value in values)
    if len(lines) > 1 and 2 * whole >= len(lines):
        return JsonLines(source)
    if lines[0].lstrip()[0] in "[{":
        return _json_reader(source, lines, values)
    table = Table(source)
    if not columns.could_be_rows(table.columns):
        if any(map(shape_of, values)):
            return JsonLines(source)
        if lines[0].lstrip().startswith(("```", "//", "/*")):
            raise LoadError(
                f"{source.name} starts with {lines[0].strip()!r:.40}. JSON cannot: remove that line."
            )
        if "\0" in lines[0]:
            raise LoadError(f"{source.name} is not text. {_ADVICE}")
    return table


def _first_lines(source: Source) -> list[str]:
    """Those that are not blank, up to one that is over the limit."""
    text = Text(source)
    lines: list[str] = []
    for line in islice(iter(text.line, ""), _MOST_BLANK):
        if line.strip():
            lines.append(line)
            if len(lines) == _LINES or len(line) > text.limit or sum(map(len, lines)) > _MOST_CHARACTERS:
                break
    if not lines:
        raise LoadError(f"{source.name} has no rows. {text.bytes.fault}".strip())
    return lines


def _json_reader(source: Source, lines: list[str], values: list[Any]) -> Reader:
    file = JsonFile(source)
    if file.is_array or file.key is not None:
        return file
    has_row = any(shape_of(value) for line, value in zip(lines, values, strict=True) if line[0] in "[{")
    return JsonLines(source) if has_row or len(lines[0]) > limits.CONVERSATION.value else file
