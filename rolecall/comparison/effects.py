"""The kinds of change that one edit causes, so that its row leaves none out."""

import re
from collections.abc import Hashable, Sequence

from rolecall.checks.findings import quoted
from rolecall.comparison.causes import is_spelled, shape_of
from rolecall.comparison.hunks import WORD, inputs_in
from rolecall.comparison.pair import Change, Spot
from rolecall.io.wording import counted

_MOST_DESCRIBED = 12
_WORDS_BEFORE = 4
_LETTERS = re.compile(r"[^\W\d]+")


def effect_of(change: Spot | Change) -> Hashable:
    """What changes of one kind have in common, whatever the input says and however much of it there is."""
    assert change.hunk
    hunk, shapes = change.hunk, shape_of(change)
    if is_spelled(change):
        return tuple(re.sub(r"\s+", " ", re.sub(r"\d+", "0", shape)) for shape in shapes)
    old = inputs_in(change.pair.before.rendered, hunk.old), frozenset(_LETTERS.findall(shapes[0]))
    new = inputs_in(change.pair.after.rendered, hunk.new), frozenset(_LETTERS.findall(shapes[1]))
    # Text that is cut inside a word is removed, though the start of that word is on both sides.
    return None if hunk.added.startswith(hunk.removed) else old, None if hunk.removed.startswith(
        hunk.added
    ) else new


def other_effects(spots: Sequence[Spot], shown: Sequence[Spot]) -> tuple[str, ...]:
    """A phrase for the first spot of each kind that is not among those shown."""
    seen = set(map(effect_of, shown))
    together = tuple("".join(side) for side in zip(*map(shape_of, shown), strict=True))
    others: dict[Hashable, Spot] = {}
    for spot in spots:
        if (effect := effect_of(spot)) not in seen and not (is_spelled(spot) and shape_of(spot) == together):
            others.setdefault(effect, spot)
    said = {(spot.hunk.removed, spot.hunk.added) for spot in shown if spot.hunk}
    distinct = {(spot.hunk.removed, spot.hunk.added): spot for spot in reversed(others.values()) if spot.hunk}
    phrases = [_described(spot, shown[0].pair.name) for texts, spot in distinct.items() if texts not in said][
        ::-1
    ]
    more = len(phrases) - _MOST_DESCRIBED
    rest = [f"it causes {counted(more, 'more kind')} of change"] if more > 0 else []
    return (*phrases[:_MOST_DESCRIBED], *rest)


def _described(spot: Spot, example: str) -> str:
    assert spot.hunk
    removed, added = quoted(spot.hunk.removed), quoted(spot.hunk.added)
    if not spot.hunk.removed:
        phrase = f"{added} is added"
    else:
        phrase = f"{removed} becomes {added}" if spot.hunk.added else f"{removed} is removed"
    start = spot.hunk.new.start
    if start and not (is_spelled(spot) and spot.hunk.removed.strip()):
        words = WORD.findall(spot.pair.after.text, max(start - 100, 0), start)
        phrase += f" after {quoted(''.join(words[-_WORDS_BEFORE:]))}"
    return phrase if spot.pair.name == example else f"{phrase}, as in “{spot.pair.name}”"
