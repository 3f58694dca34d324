"""What encoding a batch of rows gives."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rolecall.runs.flags import Flag
from rolecall.tokens.ragged import Indices, Ragged

Replies = Literal["fewest", "all", "last", "each"]
"""Train on all replies in the fewest examples that have each as the newest reply is written,
on all in one example, on the last one only, or on each in an example of its own."""


class Flagged(NamedTuple):
    """Something wrong with a row. A row has each flag once at most."""

    row: int
    flag: Flag
    detail: str


class Examples(NamedTuple):
    """In input order. Example `i` is of row `rows[i]`, and `mask` has a 0 or 1 for each of `tokens.ids`.

    A row that cannot be read or rendered has no example.
    """

    rows: Indices
    tokens: Ragged
    mask: NDArray[np.int8]
    flagged: list[Flagged]

    def each(self) -> Iterator[tuple[int, NDArray[np.int32], bytes]]:
        """Each example's row number, IDs and mask."""
        for number, (start, end) in zip(self.rows.tolist(), pairwise(self.tokens.offsets), strict=True):
            yield number, self.tokens.ids[start:end], self.mask[start:end].tobytes()
