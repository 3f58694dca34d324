"""The Token IDs tab: every row that was pasted, one below the other."""

from collections.abc import Sequence
from html import escape

from playground import notes
from playground.notes import Note
from playground.token_view import Chunk, TokenView
from rolecall import Template
from rolecall.template.padding import Inspected

MOST_NOTES = 20


def about_rows(rows: Sequence[Inspected], template: Template) -> list[Note]:
    """Rows with the same note share it, so that a large batch stays readable."""
    numbers: dict[Note, list[int]] = {}
    for number, row in enumerate(rows, 1):
        doubled = [notes.doubled_bos(template, notes.BOS_FROM_BOTH)] if row.doubled_bos else []
        for note in (*doubled, *(Note("IDs", "info", remark) for remark in row.remarks)):
            numbers.setdefault(note, []).append(number)
    found = [notes.in_rows(note, where) if len(rows) > 1 else note for note, where in numbers.items()]
    return sorted(found, key=lambda note: note.tone != "bad")[:MOST_NOTES]


def stacked(rows: Sequence[Inspected], views: Sequence[TokenView]) -> TokenView:
    """The views of the rows, each under its heading."""
    if len(rows) == 1:
        return views[0]
    chunks: list[Chunk] = []
    legend: dict[str, str] = {}
    before = 0
    for row, view in zip(rows, views, strict=True):
        count = len(row.encoding.ids)
        chunks.append(Chunk(f"<h3>{escape(row.title)} · {count:,} token{'s' * (count != 1)}</h3>", breaks=1))
        chunks += [
            each if each.first is None else each._replace(first=before + each.first) for each in view.chunks
        ]
        legend, before = legend | view.legend, before + count
    return TokenView(chunks, legend)
