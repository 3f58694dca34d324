"""The smallest conversation that still shows a group's difference."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence

from rolecall import limits
from rolecall.comparison.causes import lines_of
from rolecall.comparison.effects import effect_of
from rolecall.comparison.pair import Change, Pair, Spot
from rolecall.comparison.texts import Texts
from rolecall.conversation import Conversation
from rolecall.errors import LimitError
from rolecall.render.isolation import cpu_time
from rolecall.witnesses.shrinking import shrunk

# Of the limit on one render.
_SHARE_FOR_ONE, _SHARE_IN_ALL = 0.2, 0.6


class Examples:
    """Leaves each example as it was given."""

    def of_spots(self, shown: Sequence[Spot]) -> Sequence[Spot]:
        return shown

    def of_failure(self, pair: Pair) -> Pair:
        return pair


class Smallest(Examples):
    """When its time is up, an example stays as small as it has become."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._seconds_left = _SHARE_IN_ALL * limits.RENDER_TIME.value

    def of_spots(self, shown: Sequence[Spot]) -> Sequence[Spot]:
        """These spots of one pair, in a smaller one."""
        wanted = list(dict.fromkeys(map(_key, shown)))

        def has_all(pair: Pair) -> bool:
            if not pair.both_work:
                return False
            found = pair.changes if shown[0].hunk else self._texts.encoded(pair.after.probe).spots
            return set(map(_key, found)).issuperset(wanted)

        pair = self._shrunk(shown[0].pair, has_all)
        first = {_key(spot): spot for spot in reversed(pair.spots)} if pair.both_work else {}
        # Changed text may change no token once its neighbours are gone.
        if not first.keys() >= set(wanted):
            return shown
        return sorted((first[key] for key in wanted), key=lambda spot: spot.span)

    def of_failure(self, pair: Pair) -> Pair:
        def fails_alike(other: Pair) -> bool:
            return bool(other.before.error) != bool(other.after.error) and other.failure == pair.failure

        if isinstance(pair.before.error or pair.after.error, LimitError):
            return pair
        smaller = self._shrunk(pair, fails_alike)
        return smaller if fails_alike(smaller) else pair

    def _shrunk(self, pair: Pair, shows: Callable[[Pair], bool]) -> Pair:
        probe, start = pair.after.probe, cpu_time()
        deadline = start + min(_SHARE_FOR_ONE * limits.RENDER_TIME.value, self._seconds_left)

        def still(conversation: Conversation) -> bool:
            if cpu_time() >= deadline:
                return False
            found = self._texts.rendered(dataclasses.replace(probe, conversation=conversation))
            return found is not None and shows(found)

        smallest = shrunk(probe.conversation, still)
        self._seconds_left -= cpu_time() - start
        if smallest == probe.conversation:
            return pair
        return self._texts.encoded(dataclasses.replace(probe, conversation=smallest))


def _key(change: Spot | Change) -> Hashable:
    return (effect_of(change), lines_of(change)) if change.hunk else None
