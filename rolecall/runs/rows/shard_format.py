"""A shard: some rows of a file, unparsed, with all that it takes to read them elsewhere.

Its first line is JSON: the format, the shape, the training method that suits the file, the columns left
behind, and each piece's number with its size or its error. The pieces' bytes follow.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rolecall.errors import ConversationError, LoadError, RolecallError
from rolecall.requests.values import parse_row
from rolecall.runs.methods import Method
from rolecall.runs.rows.judged import Judged, RowReader
from rolecall.runs.rows.piece import Format, Piece
from rolecall.runs.rows.row import Row
lazy from rolecall.runs.rows import arrow

MOST_ROWS = 10_000


class Shard(NamedTuple):
    """`first` and `last` are row numbers, and `progress` is the fraction of the file read so far."""

    data: bytes
    rows: int
    first: int
    last: int
    progress: float


def shards_of(
    pieces: Iterable[tuple[Piece, float]], reader: RowReader, method: Method, size: int
) -> Iterator[Shard]:
    about = reader._asdict() | {"method": method}
    held: list[Piece] = []
    rows = used = 0
    for piece, progress in pieces:
        if held and (used + len(piece.data) > size or rows + piece.rows > MOST_ROWS):
            yield _shard(held, about, rows, progress)
            held, rows, used = [], 0, 0
        held.append(piece)
        rows += piece.rows
        used += len(piece.data)
    if held:
        yield _shard(held, about, rows, 1.0)


def _shard(pieces: list[Piece], about: dict[str, Any], rows: int, progress: float) -> Shard:
    index = [(number, len(data) if isinstance(data, bytes) else data) for number, data, _ in pieces]
    header = json.dumps(about | {"pieces": index}, separators=(",", ":"))
    data = b"".join([header.encode(), b"\n", *(data for _, data, _ in pieces if isinstance(data, bytes))])
    return Shard(data, rows, pieces[0].number, pieces[-1].number + pieces[-1].rows - 1, progress)


def read_shard(data: bytes) -> list[Row]:
    """The rows of a shard's `data`, in order. No body holds an answer that was judged bad."""
    reader, _, records = opened(data)
    return [reader.row(*each) for each in records]


def read_judged(data: bytes) -> list[Judged]:
    """The same rows with all their answers, good and bad."""
    reader, _, records = opened(data)
    return [reader.judged(*each) for each in records]


def opened(data: bytes) -> tuple[RowReader, Method, Iterator[tuple[int, Any]]]:
    """How to read a shard's records, the method that suits its file, and the records by number."""
    try:
        place = data.index(b"\n") + 1
        header = json.loads(data[:place])
        kind, shape, index = header["format"], header["shape"], header["pieces"]
        is_whole = place + sum(size for _, size in index if isinstance(size, int)) == len(data)
    except ValueError, KeyError, TypeError:
        is_whole = False
    if not is_whole:
        raise LoadError("A shard of the dataset is damaged. Upload the dataset again.")
    reader = RowReader(kind, shape, header.get("unread", ()))
    return reader, header.get("method", "sft"), _records(data, place, index, kind)


def _records(data: bytes, place: int, index: list[Any], kind: Format) -> Iterator[tuple[int, Any]]:
    for first, size in index:
        if isinstance(size, str):
            yield first, ConversationError(size)
        else:
            yield from enumerate(records_of(data[place : place + size], kind), first)
            place += size


def records_of(data: bytes | str, kind: Format) -> list[Any]:
    """A piece's rows as the file has them, with an error in place of each that cannot be parsed."""
    if isinstance(data, str):
        return [ConversationError(data)]
    if kind == "parquet":
        return arrow.records_of(data)
    try:
        return [parse_row(data)]
    except RolecallError as error:
        return [error]
