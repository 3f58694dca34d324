"""How one prompt differs from another, in words that know who wrote them."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from rolecall.io.alignment import minimal_gaps
from rolecall.origin import Origin, Rendered
from rolecall.witnesses.questions import CLOCK

_PIECE = re.compile(r"\S+|\s+")
WORD = re.compile(r"[^\W\d_]+")


class Piece(NamedTuple):
    text: str
    origin: Origin

    @property
    def is_input(self) -> bool:
        return self.origin.kind == "input" and self.origin.path != CLOCK


class Change(NamedTuple):
    """One place that differs. `start` is its position in the second prompt."""

    removed: list[Piece]
    added: list[Piece]
    start: int

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.start + len(text_of(self.added))


class Effect(NamedTuple):
    """The largest change that a trigger makes, or the `error` that it causes.

    `own` is all the text of its own that the template adds.
    """

    removed: str = ""
    added: str = ""
    span: tuple[int, int] | None = None
    is_reordered: bool = False
    own: str = ""
    error: str = ""


def text_of(pieces: Iterable[Piece]) -> str:
    return "".join(piece.text for piece in pieces)


def changes_between(usual: Rendered, other: Rendered) -> list[Change]:
    old, new = _pieces(usual), _pieces(other)
    gaps = minimal_gaps([piece.text for piece in old], [piece.text for piece in new])
    changes: list[Change] = []
    for before, gap in pairwise([None, *gaps]):
        assert gap
        # Spaces match anywhere, and would cut one changed sentence into its words.
        if before and gap.new.start - before.new.stop == 1 and new[before.new.stop].text.isspace():
            changes[-1].removed.extend(old[before.old.stop : gap.old.stop])
            changes[-1].added.extend(new[before.new.stop : gap.new.stop])
        else:
            start = changes[-1].span[1] if changes else 0
            start += len(text_of(new[before.new.stop if before else 0 : gap.new.start]))
            changes.append(
                Change(old[gap.old.start : gap.old.stop], new[gap.new.start : gap.new.stop], start)
            )
    return changes


def effect_of(changes: list[Change]) -> Effect:
    largest = max(changes, key=lambda each: len(text_of(each.removed).strip()) + 4 * len(text_of(each.added)))
    lost = Counter(text_of(piece for each in changes for piece in each.removed))
    is_reordered = lost == Counter(text_of(piece for each in changes for piece in each.added))
    own = dict.fromkeys(text_of(p for p in each.added if p.origin.kind != "input") for each in changes)
    removed, added = text_of(largest.removed), text_of(largest.added)
    if removed.startswith(added):  # A word that was cut.
        removed, added = removed.removeprefix(added), ""
    return Effect(removed, added, largest.span, is_reordered, "" if is_reordered else "".join(own))


def _pieces(rendered: Rendered) -> list[Piece]:
    spans = zip(pairwise([0, *rendered.ends]), rendered.origins, strict=True)
    return [Piece(text, origin) for span, origin in spans for text in _PIECE.findall(rendered.text, *span)]
