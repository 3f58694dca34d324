"""Entries of the audit trail as CSV or JSON Lines, a piece at a time."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from django.db.models import QuerySet

from registry.models import AuditEntry

_COLUMNS = {
    "id": "pk",
    "time": "created_at",
    "actor": "actor__username",
    "token": "token__name",
    "action": "action",
    "summary": "summary",
    "template": "template__name",
    "change": "change_id",
    "details": "details",
}
_ROWS_PER_PIECE = 500


def as_json_lines(entries: QuerySet[AuditEntry]) -> Iterator[str]:
    for piece in _pieces(entries):
        yield "".join(f"{json.dumps(row)}\n" for row in piece)


def as_csv(entries: QuerySet[AuditEntry]) -> Iterator[str]:
    """The byte order mark makes Excel read it as UTF-8."""
    yield "\ufeff" + _csv([_COLUMNS])
    for piece in _pieces(entries):
        yield _csv(map(_cell, (row | {"details": json.dumps(row["details"])}).values()) for row in piece)


def _pieces(entries: QuerySet[AuditEntry]) -> Iterator[list[dict[str, Any]]]:
    stored = entries.values_list(*_COLUMNS.values()).iterator(_ROWS_PER_PIECE)
    rows = (dict(zip(_COLUMNS, row, strict=True)) for row in stored)
    while piece := list(islice(rows, _ROWS_PER_PIECE)):
        yield [row | {"time": row["time"].isoformat()} for row in piece]


def _csv(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def _cell(value: object) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    text = "" if value is None else str(value)
    first = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return f"'{text}" if first.startswith(("=", "+", "-", "@")) else text


# For each file ending, its writer and its media type.
FORMATS = {"csv": (as_csv, "text/csv"), "jsonl": (as_json_lines, "application/jsonl")}
