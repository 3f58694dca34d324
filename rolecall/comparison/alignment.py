"""Where two sequences differ."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

# difflib aligns as a reader would, longest match first, but its time grows with both lengths.
_MOST_PAIRS = 1_000_000


class Gap(NamedTuple):
    """Indexes of the first sequence, and those of the second that took their place."""

    old: range
    new: range

    def moved(self, old: int, new: int) -> "Gap":
        return Gap(
            range(self.old.start + old, self.old.stop + old), range(self.new.start + new, self.new.stop + new)
        )

    def through(self, last: "Gap") -> "Gap":
        return Gap(range(self.old.start, last.old.stop), range(self.new.start, last.new.stop))


def gaps(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Gap]:
    core = trimmed(old, new)
    if not (core.old and core.new):
        return [core] if core.old or core.new else []
    numbers: dict[Hashable, int] = {}
    first = [numbers.setdefault(old[index], len(numbers)) for index in core.old]
    second = [numbers.setdefault(new[index], len(numbers)) for index in core.new]
    return [gap.moved(core.old.start, core.new.start) for gap in _gaps(first, second)]


def matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """The indexes of the items that both have."""
    last = Gap(range(0), range(0))
    for gap in (*gaps(old, new), Gap(range(0), range(0)).moved(len(old), len(new))):
        yield from zip(range(last.old.stop, gap.old.start), range(last.new.stop, gap.new.start), strict=True)
        last = gap


def trimmed(old: Sequence[Hashable], new: Sequence[Hashable]) -> Gap:
    """What is left between a common start and a common end."""
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    return Gap(range(start, len(old) - end), range(start, len(new) - end))


def _shared(old: Sequence[Hashable], new: Sequence[Hashable]) -> int:
    return sum(takewhile(bool, (one == other for one, other in zip(old, new, strict=False))))


def _gaps(old: list[int], new: list[int]) -> list[Gap]:
    if len(old) * len(new) <= _MOST_PAIRS:
        steps = list[tuple[str, int, int, int, int]](SequenceMatcher(None, old, new, False).get_opcodes())
    else:
        steps = Levenshtein.opcodes(old, new, score_hint=64).as_list()
    runs = (list(run) for is_equal, run in groupby(steps, lambda step: step[0] == "equal") if not is_equal)
    return [Gap(range(run[0][1], run[-1][2]), range(run[0][3], run[-1][4])) for run in runs]
