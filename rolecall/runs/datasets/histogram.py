"""The lengths of examples, in a form that stays small and merges exactly."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

# A length is rounded down to this many leading bits: exact up to 256, and within 1% beyond.
_BITS = 8


class Bar(NamedTuple):
    """This many `examples` have from `low` to `high` tokens, both included."""

    low: int
    high: int
    examples: int


class Histogram(BaseModel):
    """`buckets` maps the least length of a bucket to its examples. The other fields are exact."""

    model_config = ConfigDict(frozen=True)

    buckets: dict[int, int] = {}
    min: int = 0
    max: int = 0
    total: int = 0

    @classmethod
    def of(cls, lengths: Iterable[int]) -> Histogram:
        exact, buckets = Counter(lengths), Counter[int]()
        for length, count in sorted(exact.items()):
            buckets[length - length % _width(length)] += count
        total = sum(length * count for length, count in exact.items())
        return cls(buckets=buckets, min=min(exact, default=0), max=max(exact, default=0), total=total)

    def __add__(self, other: Histogram) -> Histogram:
        if not (self.buckets and other.buckets):
            return self if self.buckets else other
        return Histogram(
            buckets=dict(sorted((Counter(self.buckets) + Counter(other.buckets)).items())),
            min=min(self.min, other.min),
            max=max(self.max, other.max),
            total=self.total + other.total,
        )

    @property
    def mean(self) -> float:
        return self.total / sum(self.buckets.values()) if self.buckets else 0.0

    def percentile(self, percent: float) -> int:
        """A length that this share of the examples does not pass. It is less than 1% above the least such."""
        lows = sorted(self.buckets)
        needed = math.ceil(sum(self.buckets.values()) * percent / 100)
        passed = zip(lows, accumulate(self.buckets[low] for low in lows), strict=True)
        low = next((low for low, count in passed if count >= needed), 0)
        return min(low + _width(low) - 1, self.max)

    def bars(self, most: int = 16) -> list[Bar]:
        """Of equal width, except that the last takes in the longest 1%, which would flatten the others."""
        if not self.buckets:
            return []
        top = self.percentile(99)
        width = _width(top)
        while top // width - self.min // width >= max(most - 1, 1):
            width *= 2
        first, last = self.min // width, min(top // width + 1, self.max // width)
        counts = Counter[int]()
        for low, count in self.buckets.items():
            counts[min(low // width, last)] += count
        return [
            Bar(index * width, self.max if index == last else (index + 1) * width - 1, counts[index])
            for index in range(first, last + 1)
        ]


def _width(length: int) -> int:
    return 1 << max(length.bit_length() - _BITS, 0)
