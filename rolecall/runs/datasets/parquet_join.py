"""Parquet files with one schema become one, and no page is decoded.

The pages are copied as they are, so only the places in each footer must move. pyarrow merges footers but
cannot change them, so this walks their encoding, which is Thrift's compact protocol.
"""

import io
from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

_MAGIC = b"PAR1"
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_LONG_LIST = 15

_Path = tuple[int, ...]
# By the field numbers of parquet.thrift: the start of a row group, and of a column's chunk, data and
# dictionary. Our parts have no page index and no Bloom filter.
_PLACES = {(4, 5), (4, 1, 2), (4, 1, 3, 9), (4, 1, 3, 11)}


def join(files: Iterable[bytes], out: BinaryIO) -> None:
    """There must be at least one file."""
    out.write(_MAGIC)
    merged, written = None, 0
    for file in files:
        start = len(file) - 8 - int.from_bytes(file[-8:-4], "little")
        footer = _Mover(file[start:-8], written).moved()
        found = pq.read_metadata(
            pa.BufferReader(_MAGIC + footer + len(footer).to_bytes(4, "little") + _MAGIC)
        )
        if merged is None:
            merged = found
        else:
            merged.append_row_groups(found)
        written += out.write(memoryview(file)[len(_MAGIC) : start])
    assert merged is not None
    merged.write_metadata_file(alone := pa.BufferOutputStream())
    out.write(alone.getvalue()[len(_MAGIC) :])


class _Mover:
    """Copies a footer, with every place `distance` bytes later."""

    def __init__(self, footer: bytes, distance: int) -> None:
        self._in, self._out, self._distance = io.BytesIO(footer), bytearray(), distance

    def moved(self) -> bytes:
        self._struct(())
        return bytes(self._out)

    def _struct(self, path: _Path) -> None:
        field = 0
        while header := self._bytes(1)[0]:
            step, kind = divmod(header, 16)
            field = field + step if step else self._number() // 2
            if kind not in (_TRUE, _FALSE):  # A field's truth is in its header.
                self._value(kind, (*path, field))

    def _value(self, kind: int, path: _Path) -> None:
        if kind == _STRUCT:
            self._struct(path)
        elif kind in (_LIST, _SET):
            count, inner = divmod(self._bytes(1)[0], 16)
            for _ in range(self._number() if count == _LONG_LIST else count):
                self._value(inner, path)
        elif kind in (_I16, _I32, _I64):
            self._number(2 * self._distance if path in _PLACES else 0)  # The lowest bit is the sign.
        elif kind == _BINARY:
            self._bytes(self._number())
        else:
            self._bytes({_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind])

    def _bytes(self, count: int) -> bytes:
        self._out += (data := self._in.read(count))
        return data

    def _number(self, added: int = 0) -> int:
        """Seven bits to a byte. A place of 0 means that there is none, and stays."""
        number, shift, byte = 0, 0, 128
        while byte >= 128:
            (byte,) = self._in.read(1)
            number, shift = number | (byte & 127) << shift, shift + 7
        rest = number and number + added
        while rest >= 128:
            self._out.append(rest & 127 | 128)
            rest >>= 7
        self._out.append(rest)
        return number
