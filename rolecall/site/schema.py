"""Migrating the database in one process at a time, and waiting in the others."""

import contextlib
import functools
import logging
import threading
from collections.abc import Iterator

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock

from rolecall.errors import LoadError, RolecallError

logger = logging.getLogger(__name__)

_ADVISORY_LOCK = int.from_bytes(b"rolecall")


@contextlib.contextmanager
def migrated() -> Iterator[None]:
    """Migrate. No other process does so, or enters this block, until it ends."""
    with explaining(), locked():
        call_command("migrate", interactive=False, verbosity=0)
        yield


@contextlib.contextmanager
def explaining(refusal: type[RolecallError] = LoadError, caught: type[Error] = Error) -> Iterator[None]:
    """Turns a database's error into a refusal that names the database."""
    try:
        yield
    except caught as error:
        raise refusal(f"Cannot use the database {connection.settings_dict['NAME']}: {error}") from None


def is_current() -> bool:
    """A later release's migrations do not count against it, so old processes last through an upgrade."""
    return _latest().issubset(MigrationRecorder(connection).applied_migrations())


def require_current() -> None:
    """For management commands."""
    if not is_current():
        raise CommandError("The database is not migrated yet. Start `rolecall web` first.")


def wait(stop: threading.Event) -> bool:
    """Until the database answers and is migrated. False if `stop` comes first."""
    said = ""
    while obstacle := _obstacle():
        if said != str(obstacle):
            said = str(obstacle)
            logger.warning("Waiting for the database: %s", obstacle)
        if stop.wait(1):
            return False
    return True


def _obstacle() -> Error | str | None:
    try:
        # Two processes that create one SQLite file together can fail, in spite of its timeout.
        with locked() if connection.vendor == "sqlite" else contextlib.closing(connection):
            name = connection.settings_dict["NAME"]
            return (
                None if is_current() else f"{name} is not migrated yet. `rolecall web` or `serve` does that."
            )
    except Error as error:
        return error


@functools.cache
def _latest() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None).graph.leaf_nodes())


@contextlib.contextmanager
def locked() -> Iterator[None]:
    """Either lock ends with its process, however that ends."""
    if connection.vendor == "postgresql":
        with contextlib.closing(connection), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
            yield
    else:
        with FileLock(settings.ROLECALL_HOME / "start.lock"), contextlib.closing(connection):
            yield
