"""A run's life: queued, leased to one worker at a time, finished once, and perhaps deleted."""

import logging
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from registry.activity.operations import audit
from registry.base import leases, locks, outages, permissions, validation
from registry.base.errors import OperationError
from registry.models import Check, Dataset, Run, User, Version
from registry.runs.operations import queueing, tidying

logger = logging.getLogger(__name__)

_WAITING = {"state": Run.State.QUEUED, "step": "", "percent": 0}


class Lease(leases.BaseLease[Run]):
    """One worker's sole right to write to a run."""

    @property
    def run(self) -> Run:
        return self.row

    @outages.retry_on_outage
    def report(self, step: str, fraction: float) -> None:
        percent = round(100 * min(max(fraction, 0), 1))
        self._write(step=validation.storable(step), percent=percent, lease_expires_at=leases.expiry())

    @outages.retry_on_outage
    def note(self, step: str) -> None:
        self._write(step=step)

    def succeed(self, version: Version | None, step: str = "") -> None:
        """`step` is the result in one line."""
        result = {"step": validation.storable(step)} if step else {}
        self._write(**_ending(Run.State.SUCCEEDED), **result, version=version, percent=100)

    @outages.retry_on_outage
    def fail(self, code: str, error: str) -> None:
        self._write(**_ending(Run.State.FAILED), error_code=code, error=validation.storable(error))

    def release(self, **columns: Any) -> None:
        super().release(**_WAITING | columns)

    def take_back(self) -> None:
        is_spent = self.run.attempts >= settings.ROLECALL_MAX_ATTEMPTS
        fields = {"run": self.run.pk, "kind": self.run.kind, "attempt": self.run.attempts}
        logger.info("run given up" if is_spent else "run queued again", extra={"fields": fields})
        if is_spent:
            self.fail("worker-lost", gave_up(self.run.attempts))
        else:
            self._write(**_WAITING, lease=None)


def start(kind: str, subject: str, arguments: Mapping[str, Any], author: User | None, **columns: Any) -> Run:
    """For operations that have checked permission."""
    columns["lease_expires_at"] = leases.expiry()
    run = Run.objects.create(kind=kind, subject=subject, arguments=arguments, author=author, **columns)
    queueing.send_on_commit(run.pk)
    return run


@transaction.atomic
def retry(run: Run, author: User) -> Run:
    """A new run with a failed or cancelled one's arguments. Asking twice gives the same new run."""
    permissions.require_author(author)
    dataset = _lock_dataset(run)
    run = _held(run)
    if run.state not in (Run.State.FAILED, Run.State.CANCELLED):
        raise OperationError("Only a failed run, or a cancelled one, can be tried again.")
    if run.kind == Run.Kind.GENERATE:
        raise OperationError("Generate again in the playground instead.")
    if run.kind == Run.Kind.VERIFY:
        raise OperationError("Verify the server again instead, since its label may have moved.")
    if existing := Run.objects.filter(retry_of=run).first():
        return existing
    if dataset:
        _require_repeatable(run, dataset)
    columns = {name: getattr(run, name) for name in ("version", "against", "change", "dataset")}
    again = start(run.kind, run.subject, run.arguments, author, retry_of=run, **columns)
    Check.objects.filter(run=run).update(run=again)
    if run.kind in Run.LONG_KINDS:
        record(author, "started", again)
    return again


@transaction.atomic
def cancel(run: Run, author: User) -> None:
    """Its workers stop at their next progress report. Asking twice is no error."""
    permissions.require_author(author)
    if run.kind not in Run.LONG_KINDS:
        raise OperationError("Only a dataset run or a model run can be cancelled. The others end soon.")
    stopped = stop(Run.objects.filter(pk=_held(run).pk))
    run.refresh_from_db()
    if run.state != Run.State.CANCELLED:
        raise OperationError("This run has already finished.")
    if stopped and run.kind != Run.Kind.GENERATE:
        record(author, "cancelled", run)
        tidy_on_commit(run)


@transaction.atomic
def delete(run: Run, author: User) -> None:
    """If it is unfinished, its workers stop as after a cancel. Asking twice is no error."""
    permissions.require_author(author)
    if run.kind not in (Run.Kind.DATASET, Run.Kind.MODEL):
        raise OperationError(
            "Only a dataset run or a model run can be deleted. "
            "The others belong to a version, a server or a dataset."
        )
    _lock_dataset(run)
    if held := locks.held(Run.objects.filter(pk=run.pk)).first():
        record(author, "deleted", held)
        Run.objects.filter(retry_of=held).update(retry_of=None)
        held.delete()
        tidy_on_commit(run)
        transaction.on_commit(tidying.empty_log, robust=True)


def stop(rows: QuerySet[Run]) -> int:
    """Cancel those of these runs that have not finished. For operations that have checked permission."""
    return rows.filter(finished_at=None).update(**_ending(Run.State.CANCELLED))


def abandon(run: Run, code: str, error: str) -> None:
    """Fail a run that no one worker holds."""
    unfinished = Run.objects.filter(pk=run.pk, finished_at=None)
    unfinished.update(**_ending(Run.State.FAILED), error_code=code, error=validation.storable(error))
    tidy_on_commit(run)


def claim(run_id: int, worker: str = "") -> Lease | None:
    unfinished = Run.objects.filter(pk=run_id, finished_at=None)
    return Lease.claim(unfinished, state=Run.State.RUNNING, worker=worker)


def withdraw(rows: QuerySet[Run], reason: str) -> None:
    """End those of these runs that no worker has taken."""
    rows.filter(state=Run.State.QUEUED).update(
        **_ending(Run.State.FAILED), error_code="withdrawn", error=reason
    )


def sweep() -> None:
    """Queue again each run whose worker or message was lost, unless it has used its attempts."""
    Lease.take_back_expired(Run.objects.all())
    queueing.resend_lost()


def _lock_dataset(run: Run) -> Dataset | None:
    """Whatever locks a run and its dataset locks the dataset first."""
    return locks.held(Dataset.objects.filter(pk=run.dataset_id or 0)).first()


def _held(run: Run) -> Run:
    if held := locks.held(Run.objects.filter(pk=run.pk)).first():
        return held
    raise OperationError("This run was deleted.")


def _require_repeatable(run: Run, dataset: Dataset) -> None:
    if dataset.deleted_at:
        raise OperationError(f"The dataset {dataset} was deleted.")
    if run.kind == Run.Kind.PREPARE and dataset.runs.filter(kind=run.kind, pk__gt=run.pk).exists():
        raise OperationError(f"A later run splits the dataset {dataset}.")
    if run.arguments.get("shape", dataset.shape) != dataset.shape:
        raise OperationError(f"The shape of the dataset {dataset} has changed. Start a new run.")


def record(author: User, deed: str, run: Run) -> None:
    template = run.version.template if run.version else None
    audit.record(author, f"run.{deed}", f"{deed} the {run.kind} run of {run.subject}", template, run=run.pk)


def tidy_on_commit(run: Run) -> None:
    transaction.on_commit(lambda: tidying.tidy_run(run.pk), robust=True)


def gave_up(attempts: int, work: str = "this run") -> str:
    return (
        f"The worker died on {work}, and attempt {attempts} was the last (ROLECALL_MAX_ATTEMPTS). "
        "It may have run out of memory."
    )


def _ending(state: str) -> dict[str, Any]:
    return {"state": state, "lease": None, "lease_expires_at": None, "finished_at": timezone.now()}
