"""The differences in many probes, as one group for each cause."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import Any

from rolecall.checks.findings import quoted
from rolecall.checks.probing import Outcome, Prober
from rolecall.comparison.causes import Cause, by_cause, is_spelled, lines_of, shape_of
from rolecall.comparison.model import Group
from rolecall.comparison.pair import Pair, Spot
from rolecall.comparison.places import Places
from rolecall.tokens.excerpt import CONTEXT, MOST_MARKED, Excerpt, excerpt

_MOST_ALSO = 5


def groups_of(before: Prober, after: Prober, pairs: Sequence[Pair]) -> tuple[Group, ...]:
    """Of these pairs, whose IDs differ. The widest difference comes first."""
    spots = [spot for pair in pairs if pair.both_work for spot in pair.spots]
    places = Places(before, after)
    causes = by_cause(before.template, after.template, [spot for spot in spots if spot.hunk])
    groups = [
        *_of_failures([pair for pair in pairs if not pair.both_work]),
        *(_of_text(cause, found, places) for cause, found in causes.items()),
        *_of_ids([spot for spot in spots if not spot.hunk]),
    ]
    return tuple(sorted(groups, key=lambda group: (group.kind != "fails", -len(group.probes), group.lines)))


def _of_text(cause: Cause, spots: list[Spot], places: Places) -> Group:
    example = min(spots, key=lambda spot: _plainness(spot.pair))
    shown = _with_neighbours(example, spots)
    source = next((edit.source for edit in cause.edits if edit.source), example.pair.after.source)
    edited = {line for edit in cause.edits if edit.source == source for line in edit.lines}
    written = (line for spot in spots if spot.pair.after.source == source for line in lines_of(spot)[1])
    return Group(
        kind="text",
        where=places.where(spots),
        lines=tuple(sorted(edited or set(written))),
        source=source,
        also=tuple(islice(_unshown(spots, shown, edited), _MOST_ALSO)),
        **_evidence(spots, shown),
    )


def _of_ids(spots: list[Spot]) -> Iterator[Group]:
    if spots:
        example = min(spots, key=lambda spot: _plainness(spot.pair))
        yield Group(kind="ids", where="with other IDs for the same text", **_evidence(spots, [example]))


def _of_failures(pairs: Sequence[Pair]) -> Iterator[Group]:
    alike: dict[Hashable, list[Pair]] = defaultdict(list)
    for pair in pairs:
        failed = pair.after if pair.after.error else pair.before
        assert failed.error
        place = (failed.source, failed.error.line) if failed.error.line else None
        alike[failed is pair.after, type(failed.error).__name__, place].append(pair)
    return map(_of_failure, alike.values())


def _of_failure(pairs: list[Pair]) -> Group:
    example = min(pairs, key=_plainness)
    old, new = example.before.error, example.after.error
    return Group(
        kind="fails" if new else "works",
        where="now failing" if new else "no longer failing",
        lines=(new.line,) if new and new.line else (),
        source=example.after.source,
        before=None if old else _ending(example.before),
        after=None if new else _ending(example.after),
        before_error=old and str(old),
        after_error=new and str(new),
        **_named(pairs, example),
    )


def _ending(outcome: Outcome) -> Excerpt:
    return excerpt(outcome.tokens, range(len(outcome.ids), len(outcome.ids)))


def _plainness(pair: Pair) -> tuple[bool, bool]:
    probe = pair.after.probe
    return not probe.ordinary, bool(probe.setting)


def _with_neighbours(first: Spot, spots: list[Spot]) -> list[Spot]:
    """The spots that fit in one excerpt and change something new, as both halves of a wrapping do."""
    shown = [first]
    for spot in sorted((s for s in spots if s.pair is first.pair), key=lambda spot: spot.span):
        fits = max(map(len, first.tokens.through(spot.tokens))) <= MOST_MARKED - CONTEXT
        if spot.span > first.span and fits and shape_of(spot) not in map(shape_of, shown):
            shown.append(spot)
    return shown


def _unshown(spots: list[Spot], shown: list[Spot], edited: set[int]) -> Iterator[str]:
    """One tag may be edited in two places, and a reviewer must not miss the second."""
    old, new = ("".join(side) for side in zip(*map(shape_of, shown), strict=True))
    seen = {(old, new), *map(shape_of, shown)}
    for spot in spots:
        removed, added = shape = shape_of(spot)
        is_new = shape not in seen and (removed + added).strip() and is_spelled(spot)
        if is_new and edited.intersection(lines_of(spot)[1]):
            seen.add(shape)
            yield f"{quoted(removed)} becomes {quoted(added)}"


def _evidence(spots: list[Spot], shown: list[Spot]) -> dict[str, Any]:
    first, last = shown[0], shown[-1]
    tokens = first.tokens.through(last.tokens)
    before, after = first.pair.excerpts(tokens)
    place = {"position": tokens.new.start, "span": (first.span[0], last.span[1])}
    return {"before": before, "after": after} | place | _named([spot.pair for spot in spots], first.pair)


def _named(pairs: list[Pair], example: Pair) -> dict[str, Any]:
    return {
        "probes": tuple(pair.name for pair in dict.fromkeys(pairs)),
        "example": example.name,
        "conversation": example.after.probe.conversation.to_json(),
    }
