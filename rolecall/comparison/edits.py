"""The edits that turn one template into another, each of which can be tried alone."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, NamedTuple

from rolecall.comparison.hunks import WORD
from rolecall.io.alignment import Gap, gaps, matches
from rolecall.render.syntax import parses
from rolecall.template import Template

MOST_EDITS = 24
# More tags than this, replaced by as many others, are a rewrite and no single edit.
_MOST_TAGS_REPLACED = 8

# An unclosed string or tag matches to the end. Otherwise the search would restart at each opening.
_STRING = r"""'(?:[^'\\]|\\.?)*+'?|"(?:[^"\\]|\\.?)*+"?"""
# A tag, or a line of text between tags. Lines alone would not do: many templates are one line.
_PIECE = re.compile(
    rf"""\{{#.*?(?:#\}}|\Z)|\{{[{{%](?:{_STRING}|(?![%}}]\}}).)*+(?:[%}}]\}})?|(?:(?!\{{[{{%#])[^\n])++\n?|\n""",
    re.DOTALL,
)
_SOURCE_WORD = re.compile(rf"\\.|{WORD.pattern}", re.DOTALL)
_LAYOUT = re.compile(r"""\{#.*?(?:#\}|\Z)|[\s'"-]""", re.DOTALL)
_UNSPACED = re.compile(rf"{_STRING}|\S", re.DOTALL)
_LETTERS = re.compile(r"(?<!\\)\w")
_ONE = Gap(range(1), range(1))


class _Splice(NamedTuple):
    """The characters `old` of the first source are replaced by `text`, which is on `lines` of the second."""

    old: range
    text: str
    lines: range
    is_rewrite: bool


@dataclass(frozen=True, eq=False)
class Edit:
    """`changes` are the fields of the first template once this edit alone is made."""

    changes: dict[str, Any]
    source: str | None = None
    lines: tuple[int, ...] = ()

    def applied(self, template: Template) -> Template:
        return dataclasses.replace(template, **self.changes)


def edits_between(a: Template, b: Template) -> list[Edit]:
    """Empty if a source was rewritten, so that its edits cannot be told apart."""
    edits = [*_of_variables(a, b, "variables"), *_of_variables(a, b, "special_tokens")]
    for name in {**a.sources, **b.sources}:
        if name not in a.sources or name not in b.sources:
            edits.append(Edit({"sources": _with(a.sources, b.sources, name)}))
        elif a.sources[name] != b.sources[name]:
            found = _of_source(a, name, b.sources[name])
            if not found:
                return []
            edits += found
    return edits if len(edits) <= MOST_EDITS else []


def _of_variables(a: Template, b: Template, field: str) -> Iterator[Edit]:
    old, new = getattr(a, field), getattr(b, field)
    for name in {**old, **new}:
        if repr(old.get(name, ...)) != repr(new.get(name, ...)):
            yield Edit({field: _with(old, new, name)})


def _with(old: Any, new: Any, name: str) -> dict[str, Any]:
    others = {key: value for key, value in old.items() if key != name}
    return others | ({name: new[name]} if name in new else {})


def _of_source(a: Template, name: str, new: str) -> list[Edit]:
    old = a.sources[name]
    alike: dict[Hashable, list[_Splice]] = defaultdict(list)
    for splice in _splices(old, new):
        alike[_key_of(old, splice)].append(splice)
    if len(alike) > MOST_EDITS or any(splice.is_rewrite for splice in chain(*alike.values())):
        return []
    return [
        Edit(
            {"sources": {**a.sources, name: _spliced(old, splices)}},
            name,
            tuple(sorted({line for splice in splices for line in splice.lines})),
        )
        for splices in _whole(old, list(alike.values()))
    ]


def _splices(before: str, after: str) -> Iterator[_Splice]:
    old, new = _pieces(before), _pieces(after)
    old_ends = [0, *accumulate(map(len, old))]
    lines = [1, *(1 + count for count in accumulate(piece.count("\n") for piece in new))]
    for gap in _changed_pieces(old, new):
        characters = range(old_ends[gap.old.start], old_ends[gap.old.stop])
        text = "".join(new[gap.new.start : gap.new.stop])
        own = _changed_lines(before[characters.start : characters.stop], text)
        first = lines[gap.new.start]
        is_rewrite = min(map(len, gap)) > _MOST_TAGS_REPLACED
        yield _Splice(characters, text, range(first + own.start, first + own.stop), is_rewrite)


def _pieces(source: str) -> list[str]:
    """Whitespace and comments go with the tag after them, or they would match all over the source."""
    pieces, space = [], ""
    for piece in _PIECE.findall(source):
        space += piece
        if not (piece.isspace() or piece.startswith("{#")):
            pieces.append(space)
            space = ""
    return [*pieces, space]


def _changed_pieces(old: list[str], new: list[str]) -> list[Gap]:
    """Tags are paired whatever their layout, so that a reformatted source still has its edits."""
    bare = [[_LAYOUT.sub("", piece) for piece in pieces] for pieces in (old, new)]
    relaid = (_ONE.moved(one, other) for one, other in matches(*bare) if old[one] != new[other])
    return sorted(
        chain(relaid, *map(_one_by_one, gaps(*bare))), key=lambda gap: (gap.old.start, gap.old.stop)
    )


def _one_by_one(gap: Gap) -> list[Gap]:
    if len(gap.old) != len(gap.new):
        return [gap]
    return [_ONE.moved(old, new) for old, new in zip(*gap, strict=True)]


def _changed_lines(removed: str, added: str) -> range:
    """Counted from the line on which `added` starts. A deletion has the line that took its place."""
    found = gaps(removed.split("\n"), added.split("\n"))
    start = found[0].new.start if found else 0
    return range(start, max(found[-1].new.stop if found else 0, start + 1))


def _key_of(source: str, splice: _Splice) -> Hashable:
    """A key that one replacement has wherever it is made, and that both ends of a move share."""
    removed = source[splice.old.start : splice.old.stop]
    if not (removed and splice.text):
        return (removed or splice.text).strip()
    if removed.lstrip().startswith(("{%", "{{-")) and _UNSPACED.findall(removed) == _UNSPACED.findall(
        splice.text
    ):
        return "spacing"
    old, new = _SOURCE_WORD.findall(removed), _SOURCE_WORD.findall(splice.text)
    return frozenset(_replacement(old, new, gap) for gap in gaps(old, new))


def _replacement(old: list[str], new: list[str], gap: Gap) -> tuple[str, str, str]:
    """The removed and the added text. If neither has letters, the word before them tells such edits apart."""
    removed, added = "".join(old[gap.old.start : gap.old.stop]), "".join(new[gap.new.start : gap.new.stop])
    earlier = (old[index] for index in reversed(range(gap.old.start)) if _LETTERS.search(old[index]))
    return "" if _LETTERS.search(f"{removed} {added}") else next(earlier, ""), removed, added


def _whole(source: str, edits: list[list[_Splice]]) -> list[list[_Splice]]:
    """Those that make no sense alone, such as an `if` and its `endif`, are joined until they do."""
    if len(edits) == 1:
        return edits
    whole: list[list[_Splice]] = []
    partial: list[_Splice] = []
    for splices in edits:
        if parses(_spliced(source, splices)):
            whole.append(splices)
        elif parses(_spliced(source, partial := partial + splices)):
            whole.append(partial)
            partial = []
    return [*whole, partial] if partial else whole


def _spliced(source: str, splices: Sequence[_Splice]) -> str:
    for splice in sorted(splices, key=lambda splice: (splice.old.start, splice.old.stop), reverse=True):
        source = source[: splice.old.start] + splice.text + source[splice.old.stop :]
    return source
