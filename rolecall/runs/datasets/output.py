"""Examples as Parquet or JSONL. Each shard makes a part, and the parts are joined in order."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
lazy import pyarrow.compute as pc

from rolecall.runs.datasets import parquet_join
from rolecall.runs.datasets.settings import Format
from rolecall.runs.methods import COLUMNS, Method
from rolecall.runs.training import Examples

# What PyTorch's cross entropy leaves out.
IGNORED = -100

_IDS = pa.list_(pa.int32())
_TYPES = {"assistant_masks": pa.list_(pa.int8()), "label": pa.bool_(), "row": pa.int64()}
_SCHEMAS = {
    method: pa.schema({name: _TYPES.get(name, _IDS) for name in names}) for method, names in COLUMNS.items()
}


def batch_of(examples: Examples, dropped: Sequence[int]) -> pa.RecordBatch:
    """For SFT, without the examples of the `dropped` rows."""
    offsets, ids = _array(examples.tokens.offsets.astype(np.int32)), examples.tokens.ids
    labels = np.where(examples.mask, ids, np.int32(IGNORED))
    lists = [pa.ListArray.from_arrays(offsets, _array(values)) for values in (ids, examples.mask, labels)]
    batch = pa.record_batch([*lists, _array(examples.rows)], schema=_SCHEMAS["sft"])
    return batch.take(_array(np.flatnonzero(~np.isin(examples.rows, dropped)))) if dropped else batch


def _array(values: NDArray[np.integer]) -> pa.Array:
    """`pa.array` would import pandas, wherever that is installed."""
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def records_of(examples: Sequence[tuple[Any, ...]], method: Method) -> pa.RecordBatch:
    """Each example has a value for each of the method's columns."""
    records = [dict(zip(COLUMNS[method], each, strict=True)) for each in examples]
    return pa.RecordBatch.from_pylist(records, _SCHEMAS[method])


def part_of(batches: Iterable[pa.RecordBatch], format: Format) -> bytes:  # noqa: A002
    """A whole file of that format, or nothing where there are no examples."""
    filled = [batch for batch in batches if len(batch)]
    if format == "jsonl":
        return b"".join(map(_lines, filled))
    return _parquet(filled[0].schema, filled) if filled else b""


def join_outputs(parts: Iterable[bytes], out: BinaryIO, format: Format) -> None:  # noqa: A002
    """Write the whole file. One process does this for all the others, so it only copies."""
    if format == "jsonl":
        for part in parts:
            out.write(part)
    else:
        filled = filter(None, parts)
        first = next(filled, None) or _parquet(_SCHEMAS["sft"], [])
        parquet_join.join(chain([first], filled), out)


def _parquet(schema: pa.Schema, batches: Sequence[pa.RecordBatch]) -> bytes:
    """One row group, whose bytes do not depend on where the batches were cut."""
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        schema,
        compression="snappy",  # It takes half of zstd's time for a tenth more bytes.
        use_dictionary=False,  # With one it is slower, and hardly smaller.
        write_statistics=["row"],
        write_batch_size=16_384,
        data_page_size=2**17,  # A page then stays in the processor's cache.
    ) as writer:
        if batches:
            writer.write_table(pa.Table.from_batches(batches).combine_chunks())
    return bytes(sink.getvalue())


def _lines(batch: pa.RecordBatch) -> bytes:
    pieces: list[Any] = []
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        pieces.append(f'{"," if pieces else "{"}"{name}":')
        if pa.types.is_list(column.type):
            pieces += ["[", pc.binary_join(column.cast(pa.list_(pa.string())), ","), "]"]
        else:
            pieces.append(column.cast(pa.string()))
    lines = pc.binary_join_element_wise(*pieces, "}\n", "")
    return bytes(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
