"""Telling an outage, or a full disk, from a fault of ours, and waiting an outage out."""

import contextlib
import errno
import functools
import logging
import math
import socket
import sqlite3
import time
from collections.abc import Callable, Iterator
from http import HTTPStatus

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

logger = logging.getLogger(__name__)


# A call that is broken off this often, though the database answers in between, is itself the cause.
TRIES = 4
_POLL_SECONDS = 0.5

# PostgreSQL's states for a lost connection, a server that stops or starts, and one with no connection left.
_POSTGRES_AWAY = ("08", "57P", "53300")
_POSTGRES_FULL = "53100"
_SQLITE_AWAY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_ROUTE = (errno.EHOSTUNREACH, errno.ENETUNREACH)

_last_noticed = -math.inf


def is_outage(error: BaseException | None) -> bool:
    if not isinstance(error, OperationalError | InterfaceError):
        return False
    if isinstance(error.__cause__, sqlite3.Error):
        return _sqlite_code(error) in _SQLITE_AWAY
    state = getattr(error.__cause__, "sqlstate", None)  # There is none when no server answered.
    return state is None or state.startswith(_POSTGRES_AWAY)


def is_full_disk(error: BaseException | None) -> bool:
    """Also when it only led to this error."""
    if error is None:
        return False
    return (
        (isinstance(error, OSError) and error.errno in _NO_ROOM)
        or getattr(error, "sqlstate", None) == _POSTGRES_FULL
        or _sqlite_code(error) == sqlite3.SQLITE_FULL
        or is_full_disk(error.__context__)
    )


def is_unreachable(error: BaseException | None) -> bool:
    """It came of a server that did not answer, or failed. One that refused will refuse again."""
    if error is None:
        return False
    response = getattr(error, "response", None)  # boto3
    status = (
        response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) if isinstance(response, dict) else 0
    )
    return (
        isinstance(error, ConnectionError | TimeoutError | socket.gaierror)
        or (isinstance(error, OSError) and error.errno in _NO_ROUTE)
        or status >= HTTPStatus.INTERNAL_SERVER_ERROR
        or is_unreachable(error.__context__)
    )


@contextlib.contextmanager
def noticed() -> Iterator[None]:
    """An outage that passes through here counts for `is_recent`."""
    global _last_noticed
    try:
        yield
    except Exception as error:
        if is_outage(error):
            _last_noticed = time.monotonic()
        raise


def is_recent() -> bool:
    """No worker can renew a lease during an outage, so for a while an expired one proves nothing."""
    return bool(time.monotonic() - _last_noticed < settings.ROLECALL_LEASE_SECONDS)


def retry_on_outage[**Given, Result](call: Callable[Given, Result]) -> Callable[Given, Result]:
    """For a worker's calls that are safe to repeat: after an outage, wait for the database and call again.

    Inside a transaction nothing is repeated, since the whole of it was lost.
    """

    @functools.wraps(call)
    def retrying(*arguments: Given.args, **keywords: Given.kwargs) -> Result:
        for _ in range(0 if connection.in_atomic_block else TRIES - 1):
            try:
                with noticed():
                    return call(*arguments, **keywords)
            except Exception as error:
                if not is_outage(error):
                    raise
                logger.warning("Waiting for the database, which does not answer: %s", error)
            _wait_for_the_database()
        return call(*arguments, **keywords)

    return retrying


def _wait_for_the_database() -> None:
    while True:
        connection.close()
        with contextlib.suppress(OperationalError), noticed():
            connection.ensure_connection()
            return
        time.sleep(_POLL_SECONDS)


def _sqlite_code(error: BaseException) -> int:
    """Without the detail that an extended code holds in its upper bits."""
    return getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
