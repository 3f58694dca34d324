"""How far texts, or lists of IDs, begin alike."""

from collections.abc import Sequence
from itertools import compress, count
from operator import ne


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    return next(compress(count(), map(ne, one, other, strict=False)), min(len(one), len(other)))


def shared_start(*texts: str) -> str:
    """All the others sort between the least and the greatest, so those two decide."""
    least = min(texts)
    return least[: shared_length(least, max(texts))]
