"""The workers, as they describe themselves."""

from datetime import datetime

from django.http import HttpRequest
from ninja import Query

from registry.base.api.routing import Subject
from registry.base.api.shapes import Page, Shown, Window
from registry.runs.queries import worker_status

router = Subject("workers")


class Worker(Shown):
    name: str
    up: bool
    """False once it has been silent for as long as a lease lasts."""
    queues: list[str]
    device: str
    """What it runs weights on. Empty if it cannot load any."""
    aliases: list[str]
    """The names of the weights that it has configured."""
    storage_fault: str
    """Why it leaves dataset runs to other workers. Empty if it does not."""
    runs: list[int]
    """Those that it is working on."""
    started_at: datetime
    seen_at: datetime


class Queue(Shown):
    name: str
    carries: str
    workers: int
    """How many of those that are up take it."""
    waiting: int
    """How many runs no worker has begun."""


def _shown(load: worker_status.WorkerStatus) -> Worker:
    return Worker.of(load.worker, up=load.up, runs=[run.pk for run in load.runs])


@router.get("/workers", response=Page[Worker])
def list_workers(request: HttpRequest, query: Query[Window]) -> Page[Worker]:
    """List the workers that are up, then those that were lost in the last day."""
    return query.page(worker_status.of_workers(), _shown)


@router.get("/queues", response=Page[Queue])
def list_queues(request: HttpRequest, query: Query[Window]) -> Page[Queue]:
    """List the queues."""
    return query.page(worker_status.of_queues(worker_status.up()), Queue.of)
