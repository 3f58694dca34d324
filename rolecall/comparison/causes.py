"""Which edit made each difference, found by making one edit at a time."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from time import monotonic

from rolecall import limits
from rolecall.comparison.edits import Edit, edits_between
from rolecall.comparison.hunks import Hunk, hunks_of, shape
from rolecall.comparison.pair import Pair, Spot
from rolecall.errors import RolecallError
from rolecall.render.budget import Options
from rolecall.template import Template

# Half of a change may hang where the whole does not.
_HURRIED = Options(seconds=1)


def by_cause(a: Template, b: Template, spots: Sequence[Spot]) -> dict[Hashable, list[Spot]]:
    """Spots of changed text under their `Edit`, or under their shape if no one edit explains them."""
    edits = edits_between(a, b) if spots else []
    if len(edits) == 1:
        return {edits[0]: list(spots)}
    alike: dict[Hashable, list[Spot]] = defaultdict(list)
    for spot in spots:
        alike[shape_of(spot), lines_of(spot)].append(spot)
    trials = _Trials(a, edits)
    grouped: dict[Hashable, list[Spot]] = defaultdict(list)
    for same in alike.values():
        causes: Sequence[Hashable] = trials.causes(same[0])
        for cause in causes or [shape_of(same[0])]:
            grouped[cause] += same
    return grouped


def shape_of(spot: Spot) -> tuple[str, str]:
    """The removed and the added text, without what is particular to one probe."""
    assert spot.hunk
    return shape(spot.pair.before.rendered, spot.hunk.old), shape(spot.pair.after.rendered, spot.hunk.new)


def lines_of(spot: Spot) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The lines that wrote the removed text and the added, or else the text just before."""
    assert spot.hunk
    old, new = (
        [origin.line for origin in outcome.rendered.origins_between(run.start, run.stop) if run]
        or [outcome.line_at((run.start, run.stop))]
        for outcome, run in ((spot.pair.before, spot.hunk.old), (spot.pair.after, spot.hunk.new))
    )
    return tuple(sorted(set(filter(None, old)))), tuple(sorted(set(filter(None, new))))


class _Trials:
    def __init__(self, template: Template, edits: Sequence[Edit]) -> None:
        self._variants = {edit: edit.applied(template) for edit in edits}
        self._known: dict[Pair, dict[Edit, list[Hunk]]] = {}
        self._deadline = monotonic() + limits.RENDER_TIME.value

    def causes(self, spot: Spot) -> list[Edit]:
        """The edits that alone make this very hunk, or failing that, a part of it."""
        if spot.pair not in self._known:
            self._known[spot.pair] = dict(self._alone(spot.pair))
        real, alone = spot.hunk, self._known[spot.pair].items()
        assert real
        exact = [
            e
            for e, hunks in alone
            if any((h.old, h.added) == (real.old, real.added) and _is_in(h, real) for h in hunks)
        ]
        return exact[:1] or [edit for edit, hunks in alone if any(_is_in(hunk, real) for hunk in hunks)]

    def _alone(self, pair: Pair) -> Iterator[tuple[Edit, list[Hunk]]]:
        for edit, variant in self._variants.items():
            if monotonic() > self._deadline:
                return
            try:
                rendered = variant.render_conversation(pair.before.probe.conversation, _HURRIED)
            except RolecallError:
                continue
            yield edit, hunks_of(pair.before.rendered, rendered)


def _is_in(part: Hunk, whole: Hunk) -> bool:
    return whole.old.start <= part.old.start and part.old.stop <= whole.old.stop
