"""Work for the workers."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Annotated

from django.http import HttpRequest
from ninja import Query, Status

from registry import models
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject
from registry.base.api.shapes import Name, Number, Page, Shown, Whole, Window, one_of
from registry.runs.operations import runs
from registry.runs.queries import worker_status

router = Subject("runs")

_ROWS = models.Run.objects.select_related("author", "version__template", "against").order_by("-pk")


class Run(Shown):
    id: int
    kind: Annotated[str, one_of(models.Run.Kind)]
    subject: str
    state: Annotated[str, one_of(models.Run.State)]
    step: str
    """What it is doing. Once a dataset run or a model run has succeeded, its result in a line."""
    percent: int
    waiting: str
    """Why no worker can take it. Empty if one can."""
    template: Name | None
    version: Number | None
    """With `template`, the version that it made or checks."""
    against: Number | None
    """The version that it compares `version` with."""
    dataset: int | None
    change: int | None
    error: str
    error_code: str
    author: Name | None
    retry_of: int | None
    created_at: datetime
    finished_at: datetime | None


class RunFilters(Window):
    kind: Annotated[str, one_of(models.Run.Kind)] | None = None
    state: Annotated[str, one_of(models.Run.State)] | None = None
    dataset: Whole | None = None
    change: Whole | None = None


def shown(run: models.Run, workers: Sequence[models.Worker] | None = None) -> Run:
    related = {"retry_of": run.retry_of_id, "dataset": run.dataset_id, "change": run.change_id}
    template = run.version and run.version.template
    return Run.of(run, template=template, waiting=worker_status.why_waiting(run, workers), **related)


def accepted(run: models.Run) -> Status[Run]:
    return Status(202, shown(run))


@router.get("/runs", response=Page[Run])
def list_runs(request: HttpRequest, query: Query[RunFilters]) -> Page[Run]:
    """List runs, newest first.

    Those of the playground's "Generate" are left out.
    """
    filters = query.model_dump(exclude={"limit", "offset"}, exclude_none=True)
    rows = _ROWS.exclude(kind=models.Run.Kind.GENERATE).filter(**filters)
    return query.page(rows, partial(shown, workers=worker_status.up()))


@router.get("/runs/{int:run_id}", response=Run)
def get_run(request: HttpRequest, run_id: int) -> Run:
    """Get a run.

    Ask again until it has `finished_at`.
    """
    return shown(find.row(_ROWS, run_id))


@router.delete("/runs/{int:run_id}", response={204: None})
def delete_run(request: HttpRequest, run_id: int) -> Status[None]:
    """Delete a dataset run or a model run, with its report, its results and its output.

    One that is unfinished stops.
    """
    runs.delete(find.row(_ROWS, run_id), actor(request))
    return Status(204, None)


@router.post("/runs/{int:run_id}/retry", response={202: Run})
def retry_run(request: HttpRequest, run_id: int) -> Status[Run]:
    """Try a failed or cancelled run again, as a new run."""
    return accepted(runs.retry(find.row(_ROWS, run_id), actor(request)))


@router.post("/runs/{int:run_id}/cancel", response=Run)
def cancel_run(request: HttpRequest, run_id: int) -> Run:
    """Cancel a dataset run, a model run, or the splitting of a dataset."""
    run = find.row(_ROWS, run_id)
    runs.cancel(run, actor(request))
    return shown(run)
