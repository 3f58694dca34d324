"""Doing a run's work under its lease."""

import contextlib
import itertools
import logging
from collections.abc import Callable, Iterator
from time import monotonic, perf_counter, sleep

from django.conf import settings
from django.db import Error

from registry.base import outages
from registry.base.errors import NameTakenError, StorageError
from registry.base.leases import LeaseLostError
from registry.datasets.operations.shards import ShardLease
from registry.models import Run, ShardRun
from registry.runs.operations import runs
from registry.runs.operations.runs import Lease
from rolecall.errors import HubUnreachableError, RolecallError
from rolecall.render import isolation
from rolecall.site import logs
from workers import this_worker

logger = logging.getLogger(__name__)

NO_STORAGE = "Waiting for the storage, which does not answer"
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0
_CODES: dict[type[RolecallError], str] = {
    HubUnreachableError: "hub-unreachable",
    NameTakenError: "name-taken",
    StorageError: "storage",
}


def perform(run_id: int, work: Callable[[Lease], None]) -> None:
    """Do the work if the run is still queued, and record whatever stops it."""
    if not this_worker.stopping.is_set() and (lease := runs.claim(run_id, this_worker.NAME)):
        with contextlib.nullcontext() if lease.run.kind in Run.LONG_KINDS else isolation.reserved():
            hold(lease, work)


def hold[SomeLease: (Lease, ShardLease)](lease: SomeLease, work: Callable[[SomeLease], None]) -> None:
    tries = itertools.count()

    @outages.retry_on_outage
    def attempt() -> None:
        if next(tries):
            lease.renew()  # The run may be another worker's by now, or its result may have been saved.
        work(lease)

    with _logged(lease), lease.renewed(), contextlib.suppress(LeaseLostError):
        try:
            _wait_out_storage(lease, attempt)
        except LeaseLostError:
            raise
        except RolecallError as error:
            lease.fail(_CODES.get(type(error), "bad-input"), str(error))
        except Exception as error:
            logger.exception("Run %s failed", lease.run.pk)
            lease.fail(*_fault(error))


def at_most_every(seconds: float, call: Callable[..., None]) -> Callable[..., None]:
    """Drops the calls in between, for progress that comes too often to go to the database."""
    due = 0.0

    def throttled(*arguments: object) -> None:
        nonlocal due
        if monotonic() >= due:
            call(*arguments)
            due = monotonic() + seconds

    return throttled


def _wait_out_storage(lease: Lease | ShardLease, work: Callable[[], None]) -> None:
    """Tries again while the storage does not answer, so that its restart fails no run."""
    deadline, pause = None, _FIRST_PAUSE
    while True:
        try:
            return work()
        except StorageError as error:
            if not outages.is_unreachable(error) or (deadline and monotonic() > deadline):
                raise
            if deadline is None:
                deadline = monotonic() + settings.ROLECALL_STORAGE_WAIT_SECONDS
                logger.warning("%s: %s", NO_STORAGE, error)
        lease.note(NO_STORAGE)
        sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


def _fault(error: Exception) -> tuple[str, str]:
    if outages.is_full_disk(error):
        return "storage", "The disk of the worker, or of the database, is full. Make room, and try again."
    if outages.is_outage(error):
        return (
            "database",
            f"The database broke off this run {outages.TRIES} times. The worker's log has more.",
        )
    return "internal", f"Rolecall itself failed ({type(error).__name__}). The worker's log has more."


@contextlib.contextmanager
def _logged(lease: Lease | ShardLease) -> Iterator[None]:
    """A line as the work starts, and one as it ends. Neither quotes any input."""
    part = lease.row if isinstance(lease, ShardLease) else None
    noun, shard = ("shard", {"shard": part.number}) if part else ("run", {})
    with logs.about(run=lease.run.pk, kind=lease.run.kind, **shard, attempt=(part or lease.run).attempts):
        began = perf_counter()
        logger.info("%s started", noun)
        try:
            yield
        finally:
            if logger.isEnabledFor(logging.INFO):
                duration = {"duration_ms": round(1000 * (perf_counter() - began), 1)}
                logger.info("%s ended", noun, extra={"fields": _outcome(lease.run, part) | duration})


def _outcome(run: Run, part: ShardRun | None) -> dict[str, object]:
    """As the database has it, for a cancel or the sweeper may have had the last word."""
    try:
        if part and ShardRun.objects.filter(pk=part.pk, finished_at__isnull=False).exists():
            return {"state": Run.State.SUCCEEDED}
        row = Run.objects.filter(pk=run.pk).values("state", "error_code").first()
    except Error:
        row = None
    return {name: value for name, value in row.items() if value} if row else {"state": "unknown"}
