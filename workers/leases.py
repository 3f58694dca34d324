"""Doing a run's work under its lease."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator

from django.conf import settings
from django.db import DatabaseError, connection

from registry.errors import NameTakenError
from registry.operations import runs
from registry.operations.runs import Lease, LeaseLostError
from rolecall.errors import HubUnreachableError, RolecallError

logger = logging.getLogger(__name__)

_CODES: dict[type[RolecallError], str] = {
    HubUnreachableError: "hub-unreachable",
    NameTakenError: "name-taken",
}
_held: set[Lease] = set()


def perform(run_id: int, work: Callable[[Lease], None]) -> None:
    """Do the work if the run is still queued, and record whatever stops it."""
    lease = runs.claim(run_id)
    if lease is None:
        return
    with _kept(lease), contextlib.suppress(LeaseLostError):
        try:
            work(lease)
        except LeaseLostError:
            raise
        except RolecallError as error:
            lease.fail(_CODES.get(type(error), "bad-input"), str(error))
        except Exception as error:
            logger.exception("Run %s failed", run_id)
            lease.fail(
                "internal", f"Rolecall itself failed ({type(error).__name__}). The worker's log has more."
            )


def release_all() -> None:
    for lease in list(_held):
        lease.release()


@contextlib.contextmanager
def _kept(lease: Lease) -> Iterator[None]:
    done = threading.Event()
    heartbeat = threading.Thread(target=_renew_until, args=(done, lease), daemon=True)
    _held.add(lease)
    heartbeat.start()
    try:
        yield
    finally:
        done.set()
        heartbeat.join()
        _held.discard(lease)


def _renew_until(done: threading.Event, lease: Lease) -> None:
    while not done.wait(settings.ROLECALL_LEASE_SECONDS / 4):
        try:
            lease.renew()
        except LeaseLostError:
            return
        except DatabaseError as error:
            logger.warning("Could not renew the lease of run %s: %s", lease.run.pk, error)
        finally:
            connection.close()
