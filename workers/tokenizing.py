"""The steps of tokenizing one shard."""

import threading

from cachetools import LRUCache

from registry.base import site_files, storage
from registry.base.leases import LeaseLostError
from registry.datasets.operations import dataset_runs
from registry.datasets.operations.shards import ShardLease
from registry.models import Run, Shard
from registry.runs.operations import tidying
from rolecall.runs.datasets import ShardRunner
from workers.leases import at_most_every

_WARM_RUNS = 4
_CANCEL_SECONDS = 0.25  # How soon the work stops after a cancel.


class _Warm(threading.local):
    """A runner does its run's later shards faster, and is for one thread at a time."""

    def __init__(self) -> None:
        self.runners: LRUCache[Run, ShardRunner] = LRUCache(_WARM_RUNS)


_warm = _Warm()


def tokenize(lease: ShardLease) -> None:
    shard = Shard.objects.filter(runs=lease.row).first()
    if shard is None:
        raise LeaseLostError
    result = _runner_of(lease.run).run(storage.read(shard.key), at_most_every(_CANCEL_SECONDS, lease.confirm))
    folder = storage.folder_of(lease.run.pk)
    keys = [site_files.save(folder, data) if data else "" for data in (result.output, result.flagged)]
    try:
        lease.succeed(result.report, *keys)
    except LeaseLostError:
        site_files.remove(keys)
        tidying.tidy_run(lease.run.pk)
        raise


def forget_idle_runners() -> None:
    """Keep only those whose runs still have a shard to take."""
    wanted = Run.objects.filter(finished_at=None, shards__lease=None, shards__finished_at=None)
    for run in set(_warm.runners) - set(wanted.filter(pk__in=[run.pk for run in _warm.runners]).only("pk")):
        del _warm.runners[run]


def _runner_of(run: Run) -> ShardRunner:
    if run not in _warm.runners:
        assert run.version is not None
        against = run.against.to_template() if run.against else None
        _warm.runners[run] = ShardRunner(run.version.to_template(), dataset_runs.settings_of(run), against)
    return _warm.runners[run]
