"""Whether a scheduler is up, which workers are, and whether any of them can take a run."""

from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from registry.models import Run, Site, Worker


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
