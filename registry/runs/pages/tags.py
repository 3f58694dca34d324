"""Why a run waits, and what of it was done again."""

from django import template
from django.template.defaultfilters import pluralize

from registry.models import Run
from registry.runs.queries import worker_status
from rolecall.io.wording import counted

register = template.Library()

register.filter(worker_status.why_waiting)


@register.filter
def lost_work(run: Run) -> str:
    return " ".join(filter(None, [_lost_shards(run), _lost_workers(run)]))


def _lost_workers(run: Run) -> str:
    """Each attempt but the last lost its worker, and so did the last if the run waits again."""
    waits = run.state == Run.State.QUEUED
    lost = run.attempts if waits else run.attempts - 1
    if lost < 1 or run.error_code == "worker-lost":
        return ""
    who = "A worker was" if lost == 1 else f"{lost} workers were"
    return f"{who} lost during this run, so it was {'queued' if waits else 'tried'} again."


def _lost_shards(run: Run) -> str:
    if run.kind != Run.Kind.DATASET:
        return ""
    if count := run.shards.filter(attempts__gt=1).count():
        shards = f"{counted(count, 'shard')} {pluralize(count, 'was,were')}"
        return f"A worker was lost or met a fault during this run, so {shards} tried again."
    return ""
