"""Which edit made each difference, found by making one edit at a time."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from rolecall import limits
from rolecall.comparison.edits import Edit, edits_between
from rolecall.comparison.hunks import Hunk, hunks_of, shape
from rolecall.comparison.pair import Change, Pair, Spot
from rolecall.errors import LimitError, RolecallError
from rolecall.render.isolation import cpu_time
from rolecall.render.render_limits import Options
from rolecall.template import Template

# One edit alone may make a template hang, even if all of them together do not.
_SHORT_LIMIT = Options(seconds=1)


class Cause(NamedTuple):
    """The `edits` that together make a difference. If none is known, what its spots have in common."""

    edits: tuple[Edit, ...] = ()
    likeness: Hashable = None


def by_cause(a: Template, b: Template, spots: Sequence[Spot]) -> dict[Cause, list[Spot]]:
    """These spots of changed text. One in which two edits meet is listed under both."""
    edits = edits_between(a, b) if spots else []
    if len(edits) == 1:
        return {Cause((edits[0],)): list(spots)}
    alike: dict[Hashable, list[Spot]] = defaultdict(list)
    for spot in spots:
        alike[identity_of(spot)].append(spot)
    trials = _Trials(a, edits)
    blamed = [(trials.blame(same[0]), same) for same in alike.values()]
    lone = {found[0] for found, _ in blamed if len(found) == 1}
    grouped: dict[Cause, list[Spot]] = defaultdict(list)
    for found, same in blamed:
        for cause in _causes(found, lone) or [Cause(likeness=_likeness(same[0]))]:
            grouped[cause] += same
    order = {id(spot): index for index, spot in enumerate(spots)}
    return {cause: sorted(found, key=lambda spot: order[id(spot)]) for cause, found in grouped.items()}


def identity_of(spot: Spot | Change) -> Hashable:
    """Spots that have this in common have one cause."""
    return shape_of(spot), lines_of(spot)


def shape_of(spot: Spot | Change) -> tuple[str, str]:
    """The removed and the added text, without what is particular to one probe."""
    assert spot.hunk
    return shape(spot.pair.before.rendered, spot.hunk.old), shape(spot.pair.after.rendered, spot.hunk.new)


def is_spelled(spot: Spot | Change) -> bool:
    """Whether no input is among the removed and the added text."""
    return bool(spot.hunk and shape_of(spot) == (spot.hunk.removed, spot.hunk.added))


def lines_of(spot: Spot | Change) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The lines that wrote the removed text and the added, or else the text just before."""
    assert spot.hunk
    old, new = (
        {origin.line for origin in outcome.rendered.origins_between(run.start, run.stop) if run} - {None}
        or {outcome.line_at((run.start, run.stop))}
        for outcome, run in ((spot.pair.before, spot.hunk.old), (spot.pair.after, spot.hunk.new))
    )
    return tuple(sorted(filter(None, old))), tuple(sorted(filter(None, new)))


def _causes(edits: list[Edit], lone: set[Edit]) -> list[Cause]:
    """Edits that are never seen apart are one cause."""
    joint = tuple(edit for edit in edits if edit not in lone)
    return [Cause((edit,)) for edit in edits if edit in lone] + [Cause(joint)] * bool(joint)


def _likeness(spot: Spot) -> Hashable:
    """The template's own text is alike if it reads the same, and input if the same lines place it."""
    if is_spelled(spot):
        return shape_of(spot)
    old, new = lines_of(spot)
    return ("added", new) if shape_of(spot)[1] else ("removed", old)


class _Trials:
    def __init__(self, template: Template, edits: Sequence[Edit]) -> None:
        self._variants = {edit: edit.applied(template) for edit in edits}
        self._known: dict[Pair, dict[Edit, list[Hunk]]] = {}
        self._deadline = cpu_time() + limits.RENDER_TIME.value

    def blame(self, spot: Spot) -> list[Edit]:
        """The edit that alone makes this very hunk, or else those that make or touch a part of it."""
        if spot.pair not in self._known:
            self._known[spot.pair] = dict(self._alone(spot.pair))
        real, alone = spot.hunk, self._known[spot.pair].items()
        assert real
        parts = [(edit, hunk) for edit, hunks in alone for hunk in hunks if _is_in(hunk, real)]
        exact = [edit for edit, hunk in parts if (hunk.removed, hunk.added) == (real.removed, real.added)]
        touching = [edit for edit, hunks in alone if any(_touches(hunk, real) for hunk in hunks)]
        return exact[:1] or list(dict.fromkeys(edit for edit, _ in parts)) or touching

    def _alone(self, pair: Pair) -> Iterator[tuple[Edit, list[Hunk]]]:
        for edit, variant in list(self._variants.items()):
            if cpu_time() > self._deadline:
                return
            try:
                rendered = variant.render_conversation(pair.before.probe.conversation, _SHORT_LIMIT)
            except LimitError:
                del self._variants[edit]
            except RolecallError:
                continue
            else:
                yield edit, hunks_of(pair.before.rendered, rendered)


def _touches(one: Hunk, other: Hunk) -> bool:
    return one.old.start <= other.old.stop and other.old.start <= one.old.stop


def _is_in(part: Hunk, whole: Hunk) -> bool:
    return whole.old.start <= part.old.start and part.old.stop <= whole.old.stop
