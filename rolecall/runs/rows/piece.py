"""What a format's reader cuts a file into."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

from rolecall import limits

Format = Literal["jsonl", "json", "csv", "tsv", "parquet"]


class Piece(NamedTuple):
    """Rows that are not parsed yet: one as JSON, or several as Arrow. Text in their place is an error."""

    number: int
    data: bytes | str
    rows: int = 1

    @classmethod
    def of_json(cls, number: int, text: str, limit: int) -> Piece:
        data = text.encode(errors="surrogatepass")
        return cls(number, data) if len(data) <= limit else cls.too_long(number)

    @classmethod
    def too_long(cls, number: int) -> Piece:
        return cls(number, str(limits.CONVERSATION.error()))


class Reader(Protocol):
    """`columns` is empty where only the rows name them."""

    format: Format
    columns: Sequence[str]

    def pieces(self, size: int) -> Iterator[tuple[Piece, float]]:
        """Each with the fraction of the file read. One of several rows stays within `size` bytes."""
