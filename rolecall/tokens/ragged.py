"""Lists of IDs in one array."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


class Ragged(NamedTuple):
    """List `i` is `ids[offsets[i]:offsets[i + 1]]`."""

    ids: NDArray[np.int32]
    offsets: Indices

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> Ragged:
        offsets = offsets_of(np.fromiter(map(len, lists), np.int64, len(lists)))
        return cls(np.fromiter(chain.from_iterable(lists), np.int32, offsets[-1]), offsets)

    @classmethod
    def joined(cls, parts: Sequence[Ragged]) -> Ragged:
        if len(parts) == 1:
            return parts[0]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.ids for part in parts]), offsets_of(lengths))

    @property
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    def to_lists(self) -> list[list[int]]:
        return [self.ids[a:b].tolist() for a, b in zip(self.offsets[:-1], self.offsets[1:], strict=True)]

    def take(self, picked: Indices) -> Ragged:
        """These lists, in this order."""
        lengths = self.lengths[picked]
        return Ragged(self.ids[runs_from(self.offsets[picked], lengths)], offsets_of(lengths))

    def followed_by(self, other: Ragged) -> Ragged:
        return Ragged.joined([self, other])

    def replaced(self, picked: Indices, others: Ragged) -> Ragged:
        """With `others` in place of these lists."""
        if not len(picked):
            return self
        order = np.arange(len(self.offsets) - 1)
        order[picked] = len(order) + np.arange(len(picked))
        return self.followed_by(others).take(order)


def offsets_of(lengths: NDArray[np.integer]) -> Indices:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def runs_from(starts: Indices, lengths: Indices) -> Indices:
    """`range(start, start + length)` for each pair, end to end."""
    offsets = offsets_of(lengths)
    found: Indices = np.repeat(starts - offsets[:-1], lengths)
    found += np.arange(offsets[-1])
    return found
