"""Rows as lines of JSON, alike on every database. Text is never parsed, so JSON keeps its bytes."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, connection, transaction
from django.db.models import BinaryField, F, Field, Model, TextField
from django.db.models.functions import Cast

from registry.backups.archive import Reader, Writer
from registry.backups.manifest import BackupError, Table

_ROWS_READ = 20
_BYTES_WRITTEN = 1 << 20

Row = list[Any]
type Column = Field[Any, Any]


def dump(model: type[Model], archive: Writer) -> Table:
    fields = list(model._meta.concrete_fields)
    table = Table(columns=[str(field.column) for field in fields], rows=0)
    columns = [Cast(field.attname, TextField()) if _is_text(field) else F(field.attname) for field in fields]
    query = model._base_manager.order_by("pk").values_list(*columns)
    rows: Iterable[Iterable[Any]] = query.iterator(_ROWS_READ)
    if any(isinstance(field, BinaryField) for field in fields):
        # One member is written at a time, so the bytes go first.
        rows = [[_set_aside(value, archive) for value in row] for row in query.iterator(1)]

    def lines() -> Iterator[bytes]:
        for row in rows:
            table.rows += 1
            yield json.dumps(list(row), default=str, ensure_ascii=False).encode() + b"\n"

    archive.add(_member(model), lines())
    return table


def load(model: type[Model], table: Table, archive: Reader) -> None:
    name, by_column = _member(model), {str(field.column): field for field in model._meta.concrete_fields}
    if sorted(by_column) != sorted(table.columns):
        raise archive.damaged(f"{name} has other columns than its migrations give")
    fields = [by_column[column] for column in table.columns]
    with connection.cursor() as cursor:  # A migration may have added rows, which the backup has too.
        cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")
    for batch in _batches(_rows(name, fields, archive)):
        _insert(model, fields, batch)
    if (count := model._base_manager.count()) != table.rows:
        raise archive.damaged(f"{name} has {count:,} rows of {table.rows:,}")


def _member(model: type[Model]) -> str:
    return f"tables/{model._meta.db_table}.jsonl"


def _is_text(field: Column) -> bool:
    return field.get_internal_type() in ("TextField", "JSONField")


def _set_aside(value: Any, archive: Writer) -> Any:
    """Bytes get a member of their own, and the row gets its name."""
    if not isinstance(value, bytes | memoryview):
        return value
    name = f"blobs/{hashlib.sha256(value).hexdigest()}"
    if name not in archive.sums:
        archive.add(name, [bytes(value)])
    return name


def _rows(name: str, fields: list[Column], archive: Reader) -> Iterator[Row]:
    with archive.open(name) as member:
        for number, line in enumerate(member, 1):
            try:
                row = [_prepared(*pair, archive) for pair in zip(fields, json.loads(line), strict=True)]
            except ValueError, TypeError, ValidationError:
                raise archive.damaged(f"line {number:,} of {name} is not a row of that table") from None
            yield row


def _prepared(field: Column, value: Any, archive: Reader) -> Any:
    if value is None or _is_text(field):
        return value
    if isinstance(field, BinaryField):
        with archive.open(value) as member:
            return member.read()
    return field.get_db_prep_save(field.to_python(value), connection)


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += sum(len(value) if isinstance(value, str | bytes) else 50 for value in row)
        if size >= _BYTES_WRITTEN:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _insert(model: type[Model], fields: list[Column], batch: list[Row]) -> None:
    quote = connection.ops.quote_name
    columns, blanks = ", ".join(quote(str(field.column)) for field in fields), ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({blanks})"
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(statement, batch)
    except (DataError, IntegrityError) as error:
        if len(batch) == 1:
            raise _refused(model, dict(zip(fields, batch[0], strict=True)), error) from None
        for row in batch:
            _insert(model, fields, [row])


def _refused(model: type[Model], row: dict[Column, Any], error: Exception) -> BackupError:
    """SQLite keeps much that PostgreSQL does not. Later lines of an error can quote the row's secrets."""
    faults = (fault for field, value in row.items() if (fault := _fault(field, value)))
    cause = next(faults, str(error).partition("\n")[0])
    key = model._meta.pk
    return BackupError(
        f"{connection.display_name} cannot hold the row of {model._meta.db_table} "
        f"with {key.column} {row[key]}: {cause}. Nothing was restored."
    )


def _fault(field: Column, value: Any) -> str:
    if not isinstance(value, str) or connection.vendor == "sqlite":
        return ""
    if "\0" in value or (field.get_internal_type() == "JSONField" and r"\u0000" in value):
        return f"its {field.column} holds a NUL character"
    if field.max_length and len(value) > field.max_length:
        return f"its {field.column} has {len(value):,} characters, and {field.max_length:,} fit"
    return ""
