"""Where two sequences differ."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from rolecall.io.prefixes import shared_length

# An exact alignment takes time that grows with the product of the lengths. Past these it is kept to a band.
_MOST_DIFFLIB_PAIRS = 1_000_000
_MOST_INDEL_PAIRS = 100_000_000
_MOST_EDITS = 4000

_Opcodes = list[tuple[str, int, int, int, int]]


class Gap(NamedTuple):
    """Indexes of the first sequence, and those of the second that took their place."""

    old: range
    new: range

    def moved(self, old: int, new: int) -> Gap:
        return Gap(
            range(self.old.start + old, self.old.stop + old), range(self.new.start + new, self.new.stop + new)
        )

    def through(self, last: Gap) -> Gap:
        return Gap(range(self.old.start, last.old.stop), range(self.new.start, last.new.stop))


def gaps(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Gap]:
    """As a reader would align them, with the longest match first."""
    return _gaps(old, new, _longest_first)


def minimal_gaps(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Gap]:
    """Keeps as many items as it can, and is quick for any input. Long, very different ones are one gap."""
    return _gaps(old, new, _fewest_edits)


def matches(
    old: Sequence[Hashable], new: Sequence[Hashable], *, align: Callable[..., list[Gap]] = gaps
) -> Iterator[tuple[int, int]]:
    """The indexes of the items that both have."""
    last = Gap(range(0), range(0))
    for gap in (*align(old, new), Gap(range(0), range(0)).moved(len(old), len(new))):
        yield from zip(range(last.old.stop, gap.old.start), range(last.new.stop, gap.new.start), strict=True)
        last = gap


def trimmed(old: Sequence[Hashable], new: Sequence[Hashable]) -> Gap:
    """What is left between a common start and a common end."""
    start = shared_length(old, new)
    end = shared_length(old[start:][::-1], new[start:][::-1])
    return Gap(range(start, len(old) - end), range(start, len(new) - end))


def _gaps(
    old: Sequence[Hashable], new: Sequence[Hashable], align: Callable[[list[int], list[int]], _Opcodes]
) -> list[Gap]:
    core = trimmed(old, new)
    if not (core.old and core.new):
        return [core] if core.old or core.new else []
    numbers: dict[Hashable, int] = {}  # rapidfuzz would compare other items by their hashes alone.
    first = [numbers.setdefault(old[index], len(numbers)) for index in core.old]
    second = [numbers.setdefault(new[index], len(numbers)) for index in core.new]
    steps = groupby(align(first, second), lambda step: step[0] == "equal")
    runs = (list(run) for is_equal, run in steps if not is_equal)
    found = (Gap(range(run[0][1], run[-1][2]), range(run[0][3], run[-1][4])) for run in runs)
    return [gap.moved(core.old.start, core.new.start) for gap in found]


def _longest_first(old: list[int], new: list[int]) -> _Opcodes:
    if len(old) * len(new) <= _MOST_DIFFLIB_PAIRS:
        return list(SequenceMatcher(None, old, new, autojunk=False).get_opcodes())
    return Levenshtein.opcodes(old, new, score_hint=64).as_list()


def _fewest_edits(old: list[int], new: list[int]) -> _Opcodes:
    if len(old) * len(new) <= _MOST_INDEL_PAIRS:
        return Indel.opcodes(old, new).as_list()
    if (distance := Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS)) <= _MOST_EDITS:
        return Levenshtein.opcodes(old, new, score_hint=distance).as_list()
    return [("replace", 0, len(old), 0, len(new))]
