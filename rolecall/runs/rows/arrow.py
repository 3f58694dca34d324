"""Parquet's rows travel as Arrow, and become Python values only where a shard is read."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from rolecall import limits
from rolecall.errors import ConversationError, RolecallError
from rolecall.requests.padding import Respelled, Struct, Unpadded
from rolecall.requests.values import parse
from rolecall.runs.rows.piece import Piece

DAMAGE = (pa.ArrowException, OSError, ValueError, RecursionError)
_ARGUMENTS = ("arguments", "input", "args")
_LEAST_BYTES = 3  # of a value in JSON, as in `{},`

Convert = Callable[[Any], Any]


def unshared(batch: Any) -> Any:
    """The batch without buffers that all rows share, which each slice would carry whole."""
    arrays = [
        array.dictionary_decode() if pa.types.is_dictionary(array.type) else array for array in batch.columns
    ]
    arrays = [
        array.cast(pa.large_string()) if pa.types.is_string_view(array.type) else array for array in arrays
    ]
    return pa.RecordBatch.from_arrays(arrays, batch.schema.names)


def pieces_of(batch: Any, number: int, size: float) -> Iterator[Piece]:
    weight = max(batch.nbytes, sum(map(_weight, batch.columns)))
    if batch.num_rows > 1 and weight > size:
        half = batch.num_rows // 2
        yield from pieces_of(batch.slice(0, half), number, size)
        yield from pieces_of(batch.slice(half), number + half, size)
    elif weight > limits.CONVERSATION.value:
        yield Piece.too_long(number)
    elif batch.num_rows:
        sink = io.BytesIO()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        # Padded, since samples, shards and limits all count a piece by its length.
        yield Piece(number, sink.getvalue().ljust(weight, b"\0"), batch.num_rows)


def _weight(array: Any) -> int:
    """About its bytes as JSON. In Arrow, nulls, field names and a dictionary's repeats take no room."""
    if isinstance(array, pa.ExtensionArray):
        return _weight(array.storage)
    if isinstance(array, pa.DictionaryArray):
        return _weight(array.dictionary_decode())
    if isinstance(array, pa.MapArray):
        start, end = array.offsets[0].as_py(), array.offsets[-1].as_py()
        inner = _weight(array.values[start:end])
    elif isinstance(array, pa.StructArray):
        parts = zip(array.type, array.flatten(), strict=True)
        inner = sum(len(field.name) * (len(part) - part.null_count) + _weight(part) for field, part in parts)
    elif hasattr(array, "flatten"):
        inner = _weight(array.flatten())
    else:
        return int(max(array.nbytes, _LEAST_BYTES * len(array)))
    return _LEAST_BYTES * len(array) + inner


def records_of(data: bytes) -> list[Any]:
    """A piece's rows, with an error in place of each that cannot be read."""
    batch = pa.ipc.open_stream(data).read_next_batch()
    converters = [(field.name, _converter(field.type, 0)) for field in batch.schema]
    return _records(batch, [(name, convert) for name, convert in converters if convert])


def _records(batch: Any, converters: list[tuple[str, Convert]]) -> list[Any]:
    try:
        records: list[Any] = batch.to_pylist()
        for name, convert in converters:
            for record in records:
                if record[name] is not None:
                    record[name] = convert(record[name])
    except (RolecallError, OverflowError, *DAMAGE) as error:
        if batch.num_rows > 1:
            return [_records(batch.slice(index, 1), converters)[0] for index in range(batch.num_rows)]
        cause = "it holds bytes that are not UTF-8" if isinstance(error, UnicodeError) else error
        return [ConversationError(f"The row cannot be read: {str(cause).rstrip('.')}.")]
    return records


def _converter(kind: Any, depth: int, in_arguments: bool = False) -> Convert | None:
    """What makes a value of this type the JSON that it was. None if it is so already."""
    if depth > limits.NESTING.value:
        return _refuse_nesting
    if getattr(kind, "extension_name", "") == "arrow.json":
        return lambda text: parse(text, "A JSON field")
    if pa.types.is_struct(kind):
        is_call = any(field.name == "name" and not pa.types.is_nested(field.type) for field in kind)
        inside = {field.name: in_arguments or (is_call and _holds_arguments(field)) for field in kind}
        return _struct({f.name: _converter(f.type, depth + 1, inside[f.name]) for f in kind}, in_arguments)
    if pa.types.is_map(kind):
        return _map(_converter(kind.item_type, depth + 1, in_arguments), in_arguments)
    if pa.types.is_dictionary(kind):
        return _converter(kind.value_type, depth, in_arguments)
    if hasattr(kind, "value_type"):
        inner = _converter(kind.value_type, depth + 1, in_arguments)
        return inner and (lambda items: [None if item is None else inner(item) for item in items])
    is_plain = pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind)
    if in_arguments and (pa.types.is_temporal(kind) or pa.types.is_decimal(kind)):
        return lambda value: Respelled(_scalar(value))
    return None if is_plain else _scalar


def _holds_arguments(field: Any) -> bool:
    """A call's `parameters` are its arguments, and a tool's are its schema."""
    is_schema = not pa.types.is_struct(field.type) or field.type.get_field_index("properties") >= 0
    return field.name in _ARGUMENTS or (field.name == "parameters" and not is_schema)


def _map(item: Convert | None, in_arguments: bool) -> Convert:
    """A map has only its own row's keys, so its nulls are meant."""
    kind = Unpadded if in_arguments else dict
    return lambda pairs: kind({str(key): item(v) if item and v is not None else v for key, v in pairs})


def _struct(fields: dict[str, Convert | None], in_arguments: bool) -> Convert:
    """A struct has every field that any row has, so its nulls are padding. A reply's null content is not.

    Those in arguments are left for the reader, which has the called tool's schema to judge them by.
    """
    kept = "content" if "role" in fields else None

    def convert(found: dict[str, Any]) -> dict[str, Any]:
        converted = {
            key: inner(value) if value is not None and (inner := fields[key]) else value
            for key, value in found.items()
            if value is not None or key == kept or in_arguments
        }
        return Struct(converted) if in_arguments else converted

    return convert


def _scalar(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float):
        return value if value - value == 0 else None
    if isinstance(value, str | bool):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _refuse_nesting(value: Any) -> None:
    raise limits.NESTING.error()
