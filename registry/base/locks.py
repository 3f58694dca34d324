"""Row locks and advisory locks on PostgreSQL. SQLite needs neither, since it has one writer at a time."""

import zlib

from django.db import connection
from django.db.models import Model, QuerySet


def held[Row: Model](rows: QuerySet[Row]) -> QuerySet[Row]:
    """Reading these locks each row until the current transaction ends.

    FOR UPDATE would also block the commit of any row that refers to one, which causes deadlocks.
    """
    return rows.select_for_update(no_key=True)


def advisory(name: str) -> None:
    """A lock by name, until the transaction ends. For checks with no row to lock, such as a count."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [zlib.crc32(f"rolecall {name}".encode())])


def unless_held[Row: Model](rows: QuerySet[Row]) -> QuerySet[Row]:
    """Like `held`, but skips locked rows. A worker that froze with a lock must not stop the sweeper."""
    return rows.select_for_update(no_key=True, skip_locked=True)
