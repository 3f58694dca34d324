"""The differences in many probes, as one group for each cause."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from rolecall.checks.probing import Outcome, Prober
from rolecall.comparison.causes import Cause, by_cause, identity_of, lines_of, shape_of
from rolecall.comparison.effects import effect_of, other_effects
from rolecall.comparison.examples import Examples
from rolecall.comparison.model import Group
from rolecall.comparison.pair import Change, Pair, Spot
from rolecall.comparison.places import Places
from rolecall.tokens.excerpt import CONTEXT, MOST_MARKED, Excerpt, excerpt

# A pair with more tokens than this has them listed only if it shows something that no smaller one does.
_MANY_TOKENS = 2500


def groups_of(
    before: Prober, after: Prober, pairs: Sequence[Pair], examples: Examples | None = None
) -> tuple[Group, ...]:
    """Of these pairs, whose IDs differ. The widest difference comes first."""
    return _Grouping(before, after, pairs, examples or Examples()).groups()


class _Grouping:
    def __init__(self, before: Prober, after: Prober, pairs: Sequence[Pair], examples: Examples) -> None:
        self._templates, self._places = (before.template, after.template), Places(before, after)
        self._pairs, self._examples = pairs, examples
        working = [pair for pair in pairs if pair.both_work]
        self._spots = [spot for pair in working if not _is_large(pair) for spot in pair.spots]
        self._repeats: dict[Hashable, list[Pair]] = {_identity(spot): [] for spot in self._spots}
        for pair in sorted(filter(_is_large, working), key=_size):
            self._add_large(pair)

    def groups(self) -> tuple[Group, ...]:
        causes = by_cause(*self._templates, [spot for spot in self._spots if spot.hunk])
        groups = [
            *self._of_failures([pair for pair in self._pairs if not pair.both_work]),
            *(self._of_text(cause, found) for cause, found in causes.items()),
            *self._of_ids([spot for spot in self._spots if not spot.hunk]),
        ]
        return tuple(
            sorted(groups, key=lambda group: (group.kind != "fails", -len(group.probes), group.lines))
        )

    def _add_large(self, pair: Pair) -> None:
        identities = set(map(_identity, pair.changes)) or {None}
        if identities <= self._repeats.keys():
            for identity in identities:
                self._repeats[identity].append(pair)
        else:
            self._spots += pair.spots
            self._repeats = {_identity(spot): [] for spot in pair.spots} | self._repeats

    def _of_text(self, cause: Cause, spots: list[Spot]) -> Group:
        plainest = sorted(spots, key=lambda spot: _plainness(spot.pair))
        shown = self._examples.of_spots(_with_neighbours(plainest[0], spots))
        source = next((edit.source for edit in cause.edits if edit.source), plainest[0].pair.after.source)
        edited = {line for edit in cause.edits if edit.source == source for line in edit.lines}
        written = (line for spot in spots if spot.pair.after.source == source for line in lines_of(spot)[1])
        return Group(
            kind="text",
            where=self._places.where(spots),
            lines=tuple(sorted(edited or set(written))),
            source=source,
            also=other_effects(plainest, shown),
            **self._evidence(spots, shown),
        )

    def _of_ids(self, spots: list[Spot]) -> Iterator[Group]:
        if spots:
            shown = self._examples.of_spots([min(spots, key=lambda spot: _plainness(spot.pair))])
            yield Group(kind="ids", where="with other IDs for the same text", **self._evidence(spots, shown))

    def _of_failures(self, pairs: Sequence[Pair]) -> Iterator[Group]:
        alike: dict[Hashable, list[Pair]] = defaultdict(list)
        for pair in pairs:
            alike[pair.failure].append(pair)
        return map(self._of_failure, alike.values())

    def _of_failure(self, pairs: list[Pair]) -> Group:
        example = self._examples.of_failure(min(pairs, key=_plainness))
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

    def _evidence(self, spots: list[Spot], shown: Sequence[Spot]) -> dict[str, Any]:
        first, last = shown[0], shown[-1]
        tokens = first.tokens.through(last.tokens)
        before, after = first.pair.excerpts(tokens)
        place = {"position": tokens.new.start, "span": (first.span[0], last.span[1])}
        repeats = (pair for identity in set(map(_identity, spots)) for pair in self._repeats[identity])
        pairs = {*(spot.pair for spot in spots), *repeats}
        named = _named(filter(pairs.__contains__, self._pairs), first.pair)
        return {"before": before, "after": after} | place | named


def _identity(spot: Spot | Change) -> Hashable:
    return (identity_of(spot), effect_of(spot)) if spot.hunk else None


def _size(pair: Pair) -> int:
    return max(len(pair.before.ids), len(pair.after.ids))


def _is_large(pair: Pair) -> bool:
    return _size(pair) > _MANY_TOKENS


def _ending(outcome: Outcome) -> Excerpt:
    return excerpt(outcome.tokens, range(len(outcome.ids), len(outcome.ids)))


def _plainness(pair: Pair) -> tuple[bool, int, int]:
    """The built-in probes are in order of plainness already, and come before others of their rank."""
    probe = pair.after.probe
    variables = max(bool(probe.setting), len(probe.conversation.variables))
    return not probe.ordinary, variables, 0 if probe.base else _size(pair)


def _with_neighbours(first: Spot, spots: list[Spot]) -> list[Spot]:
    """The spots that fit in one excerpt and change something new, as both halves of a wrapping do."""
    shown = [first]
    for spot in sorted((s for s in spots if s.pair is first.pair), key=lambda spot: spot.span):
        fits = max(map(len, first.tokens.through(spot.tokens))) <= MOST_MARKED - CONTEXT
        if spot.span > first.span and fits and shape_of(spot) not in map(shape_of, shown):
            shown.append(spot)
    return shown


def _named(pairs: Iterable[Pair], example: Pair) -> dict[str, Any]:
    return {
        "probes": tuple(pair.name for pair in pairs),
        "example": example.name,
        "conversation": example.after.probe.conversation.to_json(),
    }
