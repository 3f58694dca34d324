"""Which workers and schedulers are up, what each worker is doing, and which runs none of them can take."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import Count
from django.utils import timezone

from registry.models import Run, ShardRun, Site, Worker

_CARRIED = {
    "imports": "Imports, checks and upstream",
    "default": "Servers, webhooks and email",
    "datasets": "Dataset runs",
    "models": "Model runs, and Generate in the playground",
}


class WorkerStatus(NamedTuple):
    worker: Worker
    up: bool
    runs: list[Run]


class Queue(NamedTuple):
    name: str
    carries: str
    workers: int
    waiting: int


def up() -> list[Worker]:
    """A worker reports itself several times per lease, so one that is silent for so long is lost."""
    since = timezone.now() - timedelta(seconds=settings.ROLECALL_LEASE_SECONDS)
    return list(Worker.objects.filter(seen_at__gte=since).order_by("name"))


def scheduler_is_up() -> bool:
    """It reports itself at each sweep."""
    silence = timedelta(seconds=settings.ROLECALL_LEASE_SECONDS + settings.ROLECALL_SWEEP_SECONDS)
    return Site.objects.filter(scheduler_seen_at__gte=timezone.now() - silence).exists()


def why_waiting(run: Run, workers: Sequence[Worker] | None = None) -> str:
    """Empty if a worker that is up can take the run, which need not be saved yet."""
    if run.finished or run.lease:
        return ""
    return _obstacle(run, up() if workers is None else workers)


def _obstacle(run: Run, workers: Sequence[Worker]) -> str:
    if not workers:
        return "No worker is up. Start one with `rolecall worker`."
    listening = [worker for worker in workers if run.queue in worker.queues]
    if not listening:
        return (
            f"No worker takes the queue {run.queue}. Start one with `rolecall worker --queues {run.queue}`."
        )
    if run.queue == "datasets" and all(worker.storage_fault for worker in listening):
        return f"No worker can use the storage. {listening[0].storage_fault}"
    if run.needs_gpu and not any(worker.has_gpu for worker in listening):
        return "No worker on the queue datasets has a GPU. Start one with the `gpu` extra, or use `auto`."
    weights = run.arguments.get("weights", {}) if run.queue == "models" else {}
    if "hub" not in weights and "alias" not in weights:
        return ""
    able = [worker for worker in listening if worker.device]
    if not able:
        return (
            "No worker on the queue models can load weights. Install Rolecall with the `gpu` extra on one, "
            "which also runs on a CPU. Or make a registered server the template's weights, for later runs."
        )
    if "alias" in weights and not any(weights["alias"] in worker.aliases for worker in able):
        return (
            f"No worker that can load weights has the alias {weights['alias']}. Add it to ROLECALL_WEIGHTS."
        )
    return ""


def of_workers() -> list[WorkerStatus]:
    """Those that are up come first. One that died without a word stays listed for a day."""
    alive, held = set(up()), _held()
    workers = sorted(Worker.objects.all(), key=lambda worker: (worker not in alive, worker.name))
    return [WorkerStatus(worker, worker in alive, held[worker.name]) for worker in workers]


def of_queues(workers: Sequence[Worker]) -> list[Queue]:
    waiting: Counter[str] = Counter()
    for kind, count in Run.objects.filter(state=Run.State.QUEUED).values_list("kind").annotate(Count("pk")):
        waiting[Run(kind=kind).queue] += count
    return [
        Queue(name, carries, sum(name in worker.queues for worker in workers), waiting[name])
        for name, carries in _CARRIED.items()
    ]


def stuck(workers: Sequence[Worker], most: int = 200) -> dict[str, list[Run]]:
    """Of the oldest runs that nobody holds, those that no worker can take, by the reason."""
    found = defaultdict(list)
    unheld = Run.objects.filter(state__in=[Run.State.QUEUED, Run.State.RUNNING], lease=None)
    for run in unheld.exclude(kind=Run.Kind.GENERATE).order_by("pk")[:most]:
        if reason := why_waiting(run, workers):
            found[reason].append(run)
    return dict(found)


def _held() -> defaultdict[str, list[Run]]:
    running = {run.pk: run for run in Run.objects.filter(state=Run.State.RUNNING)}
    parts = ShardRun.objects.filter(lease_expires_at__gt=timezone.now()).values_list("worker", "run")
    held = defaultdict(list)
    for worker, run_id in sorted({*parts, *((run.worker, run.pk) for run in running.values() if run.lease)}):
        if run_id in running:
            held[worker].append(running[run_id])
    return held
