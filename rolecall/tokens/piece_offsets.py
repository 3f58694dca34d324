"""Offsets for IDs that came without any, worked out from the bytes that each token stands for."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rolecall.tokens.ragged import Indices, offsets_of


class PieceOffsets(Sequence[tuple[int, int]]):
    """As in `tokenizers`, a token that has part of a character covers all of it."""

    def __init__(self, starts: Indices, ends: Indices) -> None:
        self._starts, self._ends = starts, ends

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        return self._starts.item(index), self._ends.item(index)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self._starts.tolist(), self._ends.tolist(), strict=True)


def offsets_in(text: str, pieces: Sequence[bytes]) -> PieceOffsets | None:
    """None unless the pieces spell the text exactly. A tokenizer may add a space, or normalize."""
    data = b"".join(pieces)
    if data != text.encode() or not all(pieces):
        return None
    edges = offsets_of(np.fromiter(map(len, pieces), np.int64, len(pieces)))
    begun = np.cumsum(np.frombuffer(data, np.uint8) & 0xC0 != 0x80)  # characters, up to each byte
    return PieceOffsets(begun[edges[:-1]] - 1, begun[edges[1:] - 1])
