"""A source diff as it is shown: coloured, with its edits marked, long stretches folded, and its threads."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Literal, NamedTuple

from registry.review.queries.anchors import Placed
from registry.versions.pages.source import Span, highlight
from registry.versions.queries import source_diff
from registry.versions.queries.source_diff import Line
from rolecall.io.alignment import minimal_gaps

_NEAR = 90  # Characters left in view on each side of an edit.
_SHORTEST_FOLD = 160
_WORD = re.compile(r"\\.|\w+|.", re.DOTALL)
_SHORTEST_MATCH = 4  # Fewer characters match by chance, and would split one edit into many.

Range = tuple[int, int]
Look = Literal["plain", "marked", "folded"]


class Stretch(NamedTuple):
    look: Look
    spans: list[Span]


class Row(NamedTuple):
    line: Line
    stretches: list[Stretch]
    threads: list[Placed]


class Shown(NamedTuple):
    hunks: list[list[Row]]
    hidden: int
    """How many unchanged lines are left out."""


def shown(before: str, after: str, threads: Sequence[Placed] = (), whole: bool = False) -> Shown:
    lines, at = source_diff.align(before, after), defaultdict(list)
    for placed in threads:
        at[placed.thread.on_base, placed.line or 0].append(placed)

    def threads_of(line: Line) -> list[Placed]:
        return at.get((True, line.old or -1), []) + at.get((False, line.new or -1), [])

    old, new, marks = highlight(before), highlight(after), dict(_marks(lines))

    def row(line: Line) -> Row:
        spans = new[line.new - 1] if line.new else old[(line.old or 0) - 1]
        return Row(line, _stretches(line, spans, marks.get(line, [])), threads_of(line))

    hunks = source_diff.hunks(lines, lambda line: whole or bool(threads_of(line)))
    return Shown([list(map(row, hunk)) for hunk in hunks], len(lines) - sum(map(len, hunks)))


def _marks(lines: list[Line]) -> Iterator[tuple[Line, list[Range]]]:
    """A block is compared whole, so that breaking a long line into many marks only the breaks."""
    for _, run in groupby(lines, lambda line: line.kind == "same"):
        block = list(run)
        sides = [[line for line in block if line.kind == kind] for kind in ("removed", "added")]
        if all(sides):
            edits = _edits(*("".join(line.text for line in side) for side in sides))
            for index, side in enumerate(sides):
                yield from _by_line(side, [edit[index] for edit in edits])


def _edits(before: str, after: str) -> list[tuple[Range, Range]]:
    """Each edit's range in both texts, word by word, since many templates are one very long line.

    One of the two is empty for an insertion or a deletion.
    """
    old, new = _WORD.findall(before), _WORD.findall(after)
    old_at, new_at = (list(accumulate(map(len, words), initial=0)) for words in (old, new))
    found: list[tuple[Range, Range]] = []
    for gap in minimal_gaps(old, new):
        start, new_start = old_at[gap.old.start], new_at[gap.new.start]
        if found and start - found[-1][0][1] < _SHORTEST_MATCH:
            (start, _), (new_start, _) = found.pop()
        found.append(((start, old_at[gap.old.stop]), (new_start, new_at[gap.new.stop])))
    return found


def _by_line(lines: list[Line], ranges: list[Range]) -> Iterator[tuple[Line, list[Range]]]:
    start = first = 0
    for line in lines:
        end = start + len(line.text)
        while first < len(ranges) and ranges[first][1] < start:
            first += 1
        last = first
        while last < len(ranges) and ranges[last][0] <= end:
            last += 1
        yield line, [(max(a, start) - start, min(b, end) - start) for a, b in ranges[first:last]]
        start = end


def _stretches(line: Line, spans: list[Span], marks: list[Range]) -> list[Stretch]:
    styles = [span.style for span in spans for _ in span.text] + [""]  # The last is the line's ending.
    characters = zip(_looks(line, marks), styles, line.text, strict=False)
    return [Stretch(look, _spans(run)) for look, run in groupby(characters, itemgetter(0))]


def _spans(characters: Iterator[tuple[Look, str, str]]) -> list[Span]:
    runs = groupby(characters, itemgetter(1))
    return [Span(style, "".join(map(itemgetter(2), run))) for style, run in runs]


def _looks(line: Line, marks: list[Range]) -> list[Look]:
    size = len(line.text)
    looks: list[Look] = ["plain"] * size
    if line.kind != "same" and (not marks or (0, size) in marks):
        return looks  # All of it is new or gone, which the row's colour says.
    for start, end in marks:
        looks[start:end] = ["marked"] * (end - start)
    edges = [0, *(edge for mark in marks for edge in mark), size]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if (folded := end - start - 2 * _NEAR) >= _SHORTEST_FOLD:
            looks[start + _NEAR : end - _NEAR] = ["folded"] * folded
    return looks
