"""Parquet files."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import IO, Any

import pyarrow.parquet as pq

from rolecall import limits
from rolecall.errors import LoadError
from rolecall.requests import columns
from rolecall.runs.rows import arrow
from rolecall.runs.rows.confinement import confined
from rolecall.runs.rows.piece import Format, Piece
from rolecall.runs.rows.source import CHUNK, Source, Unpacked

_BATCH_ROWS = 128
_BATCH_BYTES = 1_000_000


class Parquet:
    """Only columns that a shape can use are read, so images beside the text cost nothing."""

    format: Format = "parquet"

    def __init__(self, source: Source) -> None:
        self._source = source
        self._file = _unpacked(source) if source.is_gzipped else source.file
        self.columns: Sequence[str] = next(self._read(partial(_names, source.name)))

    def pieces(self, size: int) -> Iterator[tuple[Piece, float]]:
        cause = limits.PARQUET_MEMORY.error() if self._source.untrusted else "There is too little memory."
        return self._read(partial(_pieces, min(size, limits.CONVERSATION.value), str(cause)))

    def _read[Item](self, read: Callable[[IO[bytes]], Iterator[Item]]) -> Iterator[Item]:
        source = self._source
        return confined(read, self._file, source.check_time) if source.untrusted else read(self._file)


def _open(file: IO[bytes]) -> Any:
    return pq.ParquetFile(file, buffer_size=CHUNK, pre_buffer=False, page_checksum_verification=True)


def _names(name: str, file: IO[bytes]) -> Iterator[list[str]]:
    try:
        yield _open(file).schema_arrow.names
    except arrow.DAMAGE as error:
        raise LoadError(f"{name} is a Parquet file that is cut short or damaged: {error!s:.300}") from None


def _pieces(size: float, no_memory: str, raw: IO[bytes]) -> Iterator[tuple[Piece, float]]:
    file = _open(raw)
    kept = list(filter(columns.is_known, file.schema_arrow.names))
    start, unpacked = 1, 0
    for group in range(file.num_row_groups):
        for piece in _group(file, group, kept, start, size, no_memory):
            unpacked += len(piece.data) if isinstance(piece.data, bytes) else int(limits.CONVERSATION.value)
            if unpacked > limits.UNPACKED.value:
                yield Piece(piece.number, f"{limits.UNPACKED.error()} The rest of the file was not read."), 1
                return
            yield piece, min(max((piece.number + piece.rows - 1) / max(file.metadata.num_rows, 1), 0), 1)
        start += file.metadata.row_group(group).num_rows


def _group(
    file: Any, group: int, kept: list[str], number: int, size: float, no_memory: str
) -> Iterator[Piece]:
    facts = file.metadata.row_group(group)
    last = number + facts.num_rows - 1
    rows = max(1, min(_BATCH_ROWS, _BATCH_BYTES * facts.num_rows // max(facts.total_byte_size, 1)))
    try:
        for batch in file.iter_batches(rows, [group], kept, use_threads=False):
            yield from arrow.pieces_of(arrow.unshared(batch), number, size)
            number += batch.num_rows
    except MemoryError:
        yield Piece(min(number, last), f"The file cannot be read from here to row {last:,}. {no_memory}")
    except arrow.DAMAGE as error:
        cause = " ".join(str(error).split())
        yield Piece(min(number, last), f"The file is damaged from here to row {last:,}: {cause:.200}")


def _unpacked(source: Source) -> IO[bytes]:
    """Parquet is read from its end, which a gzip stream cannot be."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    stream = Unpacked(source)
    shutil.copyfileobj(stream, file)
    if stream.fault:
        file.close()
        raise LoadError(f"{source.name} cannot be unpacked. {stream.fault}")
    return file
