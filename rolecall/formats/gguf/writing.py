"""A copy of a GGUF with other keys, and the same tensors."""

import shutil
import struct
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO

lazy from gguf import GGML_QUANT_SIZES

from rolecall.errors import ExportError
from rolecall.formats.gguf.header import ARRAY, BOOL, INT32, STRING, UINT32, Cursor, Header, opened, parse
from rolecall.formats.outputs import Kind, Output

Value = bool | int | str | list[int] | list[str]
_CHUNK = 8 * 2**20
_MOST_DIMENSIONS = 4
_MARK = "rolecall.mended"


def output(path: Path, source: Path) -> Output:
    """Another model is no earlier copy, though it is a GGUF."""
    return Output(path, Kind("a mended copy", partial(_is_copy, source)), [source], ExportError)


def _is_copy(source: Path, path: Path) -> bool:
    """Without the mark, it is one if it has the source's very tensors."""
    with opened(path) as file, opened(source) as other:
        header = parse(file, path.name)
        pairs = zip_longest(_data(file, header), _data(other, parse(other, source.name)))
        return _MARK in header.values or (header.tensors > 0 and all(one == two for one, two in pairs))


def _data(file: BinaryIO, header: Header) -> Iterator[bytes]:
    descriptions, start = _tensors(file, header, header.get("general.alignment", int, 32))
    yield descriptions
    file.seek(start)
    yield from iter(partial(file.read, _CHUNK), b"")


def copy(file: BinaryIO, header: Header, keys: Mapping[str, Value | None], path: Path) -> None:
    """A key whose value is None is removed. Tensors' offsets count from their own start, so they hold."""
    keys = {**keys, _MARK: True}
    alignment = header.get("general.alignment", int, 32)
    descriptions, start = _tensors(file, header, alignment)
    kept = [_range(file, *span) for key, span in header.spans.items() if key not in keys]
    pairs = kept + [_string(key) + _value(value) for key, value in keys.items() if value is not None]
    head = _range(file, 0, 16) + struct.pack("<Q", len(pairs)) + b"".join(pairs) + descriptions
    file.seek(start)
    with output(path, Path(file.name)).open() as out:
        out.write(head + bytes(-len(head) % alignment))
        shutil.copyfileobj(file, out, _CHUNK)


def _tensors(file: BinaryIO, header: Header, alignment: int) -> tuple[bytes, int]:
    """Their descriptions, and where their data starts."""
    cursor = Cursor(file, header.name, header.end)
    cursor.place = "its list of tensors"
    if not 0 < alignment <= _CHUNK or alignment & (alignment - 1):
        raise cursor.damaged(f"its alignment is {alignment}")
    needed = max((_end_of_tensor(cursor) for _ in range(header.tensors)), default=0)
    start = cursor.position + -cursor.position % alignment
    if needed and start + needed > cursor.size:
        raise cursor.damaged(f"it has {cursor.size:,} bytes, and its tensors need {start + needed:,}")
    return _range(file, header.end, cursor.position), start


def _end_of_tensor(cursor: Cursor) -> int:
    cursor.string()
    dimensions, count = cursor.number(4), 1
    if dimensions > _MOST_DIMENSIONS:
        raise cursor.damaged(f"a tensor has {dimensions:,} dimensions")
    for _ in range(dimensions):
        count *= cursor.number(8)
    kind = cursor.number(4)
    block, size = next((sizes for known, sizes in GGML_QUANT_SIZES.items() if known == kind), (1, 0))
    return cursor.number(8) + count // block * size


def _range(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _string(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<Q", len(data)) + data


def _value(value: Value) -> bytes:
    match value:
        case bool():
            return struct.pack("<I?", BOOL, value)
        case int():
            return struct.pack("<II", UINT32, value)
        case str():
            return struct.pack("<I", STRING) + _string(value)
    items = [_string(item) if isinstance(item, str) else struct.pack("<i", item) for item in value]
    kind = STRING if isinstance(value[0], str) else INT32
    return struct.pack("<IIQ", ARRAY, kind, len(value)) + b"".join(items)
