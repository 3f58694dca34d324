"""A dataset run's shards: each is leased to one worker at a time, and written once.

Whatever writes to a run's shards first locks the run, so a cancel never crosses a result.
"""

from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from registry.base import leases, locks, outages
from registry.base.leases import LeaseLostError
from registry.datasets.operations import datasets
from registry.models import Dataset, Run, Shard, ShardRun
from registry.runs.operations import queueing, runs
from rolecall.io.wording import counted

if TYPE_CHECKING:
    from rolecall.runs.datasets import Report

# Of a run's progress. The rest is for joining.
SHARE = 0.95

_FREE = {"lease": None, "lease_expires_at": None}


class ShardLease(leases.BaseLease[ShardRun]):
    """One worker's sole right to write a shard's result. It ends with the run."""

    @property
    def run(self) -> Run:
        return self.row.run

    @outages.retry_on_outage
    def confirm(self) -> None:
        if not self._held().filter(run__finished_at=None).exists():
            raise LeaseLostError

    @outages.retry_on_outage
    def note(self, step: str) -> None:
        self.confirm()
        _unfinished().filter(pk=self.run.pk).update(step=step)

    @transaction.atomic
    def succeed(self, report: Report, output_key: str, flagged_key: str) -> None:
        self._lock_run()
        keys = {"output_key": output_key, "flagged_key": flagged_key}
        found = {"report": report.model_dump(mode="json"), "listed": dict(report.listed)}
        self._write(**_FREE, **keys, **found, finished_at=timezone.now())
        _show_progress(self.run)
        if joinable().filter(pk=self.run.pk).exists():
            queueing.send_on_commit(self.run.pk)

    @outages.retry_on_outage
    @transaction.atomic
    def fail(self, code: str, error: str) -> None:
        """A fault that is not the input's may pass, so the shard first gets all its attempts."""
        self._lock_run()
        self._write(**_FREE)
        if code == "bad-input" or self.row.attempts >= settings.ROLECALL_MAX_ATTEMPTS:
            runs.abandon(self.run, code, error)
        queueing.send_on_commit(self.run.pk)

    def release(self, **columns: object) -> None:
        super().release(**columns)
        _unfinished().filter(pk=self.run.pk, lease=None).update(lease_expires_at=timezone.now())

    def take_back(self) -> None:
        super().take_back()
        queueing.send_on_commit(self.run.pk)

    def _lock_run(self) -> None:
        if not _lock(self.run.pk):
            raise LeaseLostError


def joinable() -> QuerySet[Run]:
    """The runs whose every shard is done, and that no worker is joining."""
    done = ShardRun.objects.filter(run=OuterRef("pk"))
    left = Exists(done.filter(finished_at=None))
    return _unfinished().filter(Exists(done), ~left, lease=None).order_by("pk")


def claim_in_turn(run_id: int, number: int, worker: str) -> ShardLease | None:
    """If a waiting run holds fewer shards than this one, this shard goes behind it in the queue.

    Otherwise a run with slow shards would soon hold every thread.
    """
    held = Count("shards", filter=Q(shards__lease__isnull=False))
    counts = dict(_unfinished().annotate(held=held).values_list("pk", "held"))
    ahead = [pk for pk in counts if counts[pk] < counts.get(run_id, 0)]
    messages = {
        run.pk: queueing.message_of(run) for run in queueing.waiting().filter(pk__in=[run_id, *ahead])
    }
    own = messages.get(run_id)
    if own is None or own.arguments != (run_id, number):
        return None
    for pk in ahead:
        if (other := messages.get(pk)) and other.queue == own.queue:
            queueing.send(pk)  # Its own message may be lost, and then this one would go round for nothing.
            queueing.send(run_id)
            return None
    return claim(run_id, number, worker)


@transaction.atomic
def claim(run_id: int, number: int, worker: str) -> ShardLease | None:
    """Also queues the run's next shard."""
    if not (run := _lock(run_id)):
        return None
    if not run.shards.exists():
        shards = Shard.objects.filter(dataset=run.dataset_id)
        ShardRun.objects.bulk_create(ShardRun(run=run, shard=each, number=each.number) for each in shards)
    waiting = run.shards.filter(number=number, finished_at=None)
    if spent := waiting.filter(lease=None, attempts__gte=settings.ROLECALL_MAX_ATTEMPTS).first():
        runs.abandon(run, "worker-lost", runs.gave_up(spent.attempts, _rows_of(spent)))
        return None
    if lease := ShardLease.claim(waiting, worker=worker, taken_at=timezone.now()):
        _show_progress(run)
    if lease and run.shards.filter(lease=None, finished_at=None).exists():
        queueing.send_on_commit(run_id)
    return lease


def follow_split(split_id: int) -> None:
    """Queue the runs that waited for this split, or fail them."""
    fail_stranded()
    for run in queueing.waiting().filter(dataset__runs=split_id, state=Run.State.QUEUED):
        queueing.send(run.pk)


def sweep() -> None:
    ShardLease.take_back_expired(ShardRun.objects.all())
    fail_stranded()


def fail_stranded() -> None:
    """End the runs that wait for a split which has failed or was cancelled."""
    waiting = Run.objects.filter(state=Run.State.QUEUED, dataset__rows=None).exclude(kind=Run.Kind.PREPARE)
    waiting = waiting.exclude(dataset=None)
    for dataset in Dataset.objects.filter(pk__in=waiting.values("dataset")):
        if fault := datasets.split_fault(dataset):
            for run in waiting.filter(dataset=dataset):
                runs.abandon(run, "bad-input", fault)


def _rows_of(part: ShardRun) -> str:
    shard = Shard.objects.get(runs=part)
    return f"rows {shard.first:,} to {shard.last:,}"


def _show_progress(run: Run) -> None:
    counts = run.shards.aggregate(all=Count("pk"), done=Count("finished_at"))
    step = f"Tokenized {counts['done']:,} of {counted(counts['all'], 'shard')}"
    percent = int(100 * SHARE * counts["done"] / counts["all"])
    progress = {"state": Run.State.RUNNING, "step": step, "percent": percent}
    Run.objects.filter(pk=run.pk).update(**progress, lease_expires_at=leases.expiry())


def _lock(run_id: int) -> Run | None:
    return locks.held(_unfinished().filter(pk=run_id)).first()


def _unfinished() -> QuerySet[Run]:
    return Run.objects.filter(kind=Run.Kind.DATASET, state__in=[Run.State.QUEUED, Run.State.RUNNING])
