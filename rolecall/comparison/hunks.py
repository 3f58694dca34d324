"""Where the texts of two prompts differ."""

import re
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from rolecall.io.alignment import Gap, gaps, matches, trimmed
from rolecall.origin import Origin, Rendered

WORD = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Z_]{1,40}\]|\w+|.", re.DOTALL)
_INDEX = re.compile(r"\[\d+\]")
_FIELD = re.compile(r"(?:messages\.)?(\w+)")


class Hunk(NamedTuple):
    """The characters `old` of one prompt, which are `removed`, became `new` of the other."""

    old: range
    new: range
    removed: str
    added: str


def hunks_of(before: Rendered, after: Rendered) -> list[Hunk]:
    if before.text == after.text:
        return []
    found = (
        _narrowed(span, before.text, after.text)
        for between in _between_inputs(before, after)
        for span in _changed_spans(before, after, between)
    )
    return [hunk for hunk in found if hunk.removed != hunk.added]


def shape(rendered: Rendered, span: range) -> str:
    """This text with each stretch of input replaced by its field, so that it is alike in every probe."""
    return "".join(
        f"{{{field_of(origin)}}}" if origin else rendered.text[run.start : run.stop]
        for origin, run in _runs(rendered, span)
    )


def field_of(origin: Origin) -> str:
    """A message's field such as `content`, or else `tools` or a variable's name."""
    found = _FIELD.match(_INDEX.sub("", origin.path or ""))
    return found[1] if found else "input"


def inputs_in(rendered: Rendered, span: range) -> frozenset[tuple[str | None, ...]]:
    """The role and the field of each input here, down to a call's `name` or a tool's `description`."""
    return frozenset(
        (origin.role, *_INDEX.sub("", origin.path or "").split(".")[: 4 if origin.role else 3])
        for origin, _ in _runs(rendered, span)
        if origin
    )


def inputs_of(rendered: Rendered) -> list[tuple[Origin, range]]:
    return [(origin, run) for origin, run in _runs(rendered, range(len(rendered.text))) if origin]


def _runs(rendered: Rendered, span: range) -> Iterator[tuple[Origin | None, range]]:
    """Each stretch of one input with its origin, and each stretch between them with None."""
    start = span.start
    pieces = []
    for origin in rendered.origins_between(span.start, span.stop) if span else ():
        end = min(rendered.span_end(start), span.stop)
        pieces.append((origin if origin.kind == "input" else None, start, end))
        start = end
    for source, alike in groupby(pieces, lambda piece: piece[0]):
        run = list(alike)
        yield source, range(run[0][1], run[-1][2])


def _between_inputs(before: Rendered, after: Rendered) -> Iterator[Gap]:
    """Input that both prompts hold is matched first: one turn's markers look just like another's."""
    old, new = inputs_of(before), inputs_of(after)
    old_keys = [(origin.path, before.text[run.start : run.stop]) for origin, run in old]
    new_keys = [(origin.path, after.text[run.start : run.stop]) for origin, run in new]
    old_start = new_start = 0
    for one, other in matches(old_keys, new_keys):
        yield Gap(range(old_start, old[one][1].start), range(new_start, new[other][1].start))
        old_start, new_start = old[one][1].stop, new[other][1].stop
    yield Gap(range(old_start, len(before.text)), range(new_start, len(after.text)))


def _changed_spans(before: Rendered, after: Rendered, within: Gap) -> Iterator[Gap]:
    if before.text[within.old.start : within.old.stop] == after.text[within.new.start : within.new.stop]:
        return
    old, new = list(_atoms(before, within.old)), list(_atoms(after, within.new))
    old_ends = list(accumulate(map(len, old), initial=within.old.start))
    new_ends = list(accumulate(map(len, new), initial=within.new.start))
    for gap in _joined(_slid(_rejoined(gaps(old, new), old, new), old, new), old):
        yield Gap(
            range(old_ends[gap.old.start], old_ends[gap.old.stop]),
            range(new_ends[gap.new.start], new_ends[gap.new.stop]),
        )


def _atoms(rendered: Rendered, span: range) -> Iterator[str]:
    """An input is one atom, so that none of its words matches by chance."""
    for origin, run in _runs(rendered, span):
        text = rendered.text[run.start : run.stop]
        yield from [text] if origin else WORD.findall(text)


def _rejoined(found: list[Gap], old: list[str], new: list[str]) -> list[Gap]:
    """An added block is whole, even if it starts like the changed text after it. So is a removed one."""
    for index in range(len(found) - 1):
        block, changed = found[index : index + 2]
        if (block.old and block.new) or not (changed.old and changed.new):
            continue
        side, atoms = (1, new) if block.new else (0, old)
        start, run = block[side].stop, changed[side]
        between = atoms[start : run.start]
        places = range(run.stop - len(between) - 1, start, -1)
        if place := next((each for each in places if atoms[each : each + len(between)] == between), None):
            longer, shorter = range(block[side].start, place), range(place + len(between), run.stop)
            name = Gap._fields[side]
            found[index : index + 2] = block._replace(**{name: longer}), changed._replace(**{name: shorter})
    return found


def _slid(found: list[Gap], old: list[str], new: list[str]) -> Iterator[Gap]:
    """An insertion or deletion may fit in several places. It takes the last, wherever it was found."""
    for index, gap in enumerate(found):
        limit = found[index + 1].old.start if index + 1 < len(found) else len(old)
        while gap.old.stop < limit and not (gap.old and gap.new):
            atoms, run = (old, gap.old) if gap.old else (new, gap.new)
            if atoms[run.start] != atoms[run.stop]:
                break
            gap = gap.moved(1, 1)
        yield gap


def _joined(found: Iterator[Gap], old: list[str]) -> list[Gap]:
    """Changed words with only a space between them are one changed phrase."""
    joined: list[Gap] = []
    for gap in found:
        if joined and old[joined[-1].old.stop : gap.old.start] in ([], [" "]):
            gap = joined.pop().through(gap)
        joined.append(gap)
    return joined


def _narrowed(span: Gap, before: str, after: str) -> Hunk:
    old, new = (
        WORD.findall(text, run.start, run.stop) for text, run in zip((before, after), span, strict=True)
    )
    core = trimmed(old, new)
    skipped = sum(map(len, old[: core.old.start]))
    removed, added = (
        "".join(old[core.old.start : core.old.stop]),
        "".join(new[core.new.start : core.new.stop]),
    )
    narrow = Gap(range(len(removed)), range(len(added))).moved(
        span.old.start + skipped, span.new.start + skipped
    )
    return Hunk(*narrow, removed, added)
