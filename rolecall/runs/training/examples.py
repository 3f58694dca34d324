"""What encoding a batch of rows gives."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rolecall.runs.flags import Flagged
from rolecall.tokens.ragged import Indices, Ragged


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
