"""How a model replies to a version: runs over many prompts, and single replies."""

from typing import Annotated, Any, Literal

from django.http import HttpRequest
from ninja import Query, Status
from pydantic import Field

from registry import models
from registry.base import permissions
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Page, Shown, Whole, Window, example
from registry.model_runs.operations import generations, model_runs
from registry.model_runs.queries import model_reports
from registry.runs.api import runs
from registry.versions.api.edits import Edit
from rolecall import limits
from rolecall.requests.bodies import read_body
from rolecall.runs.models import Evaluation, Result

router = Subject("model runs")


class NewModelRun(Given):
    model_config = example(prompts="probes", max_tokens=64)

    prompts: Literal["probes", "cases", "dataset"] = "probes"
    max_tokens: Whole = model_runs.USUAL_TOKENS
    against: Whole | None = None
    """The number of a second version, which gets the same prompts and weights."""
    change: Whole | None = None
    """A change that holds this version. Its page will list the run."""
    dataset: Whole | None = None
    rows: Whole = model_runs.USUAL_ROWS
    """With `seed`, it chooses the sample of the dataset."""
    seed: Whole = 0


class ModelRun(Shown):
    run: runs.Run
    weights: dict[str, Any]
    """A `hub` name with its `revision`, an `alias`, or a `server` with its `name`."""
    prompts: Literal["probes", "cases", "dataset"]
    max_tokens: int
    rows: int | None
    seed: int | None
    evaluation: Evaluation | None
    """Null until the run has succeeded. Its `results` are empty here, and have their own address."""


class ResultFilters(Window):
    only: (
        Literal[
            "running_on",
            "leaking",
            "cut",
            "at_limit",
            "errors",
            "unparsed",
            "unfitting",
            "unchecked",
            "differing",
        ]
        | None
    ) = None


class NewGeneration(Given):
    model_config = example(conversation=[{"role": "user", "content": "Hello"}])

    conversation: dict[str, Any] | list[Any]
    """A list of messages, a request body or a dataset's row."""
    edit: Edit | None = None
    """An edit to try. It is not saved."""
    max_tokens: Whole = generations.USUAL_TOKENS


class StartedGeneration(runs.Run):
    unread: list[str]
    """A sentence for each field of the conversation that was not read."""


class Generation(Shown):
    run: runs.Run
    result: Annotated[generations.Generated | None, Field(description="Null until the run has succeeded.")]


@router.post("/templates/{name}/versions/{int:number}/model-runs", response={202: runs.Run})
def start_model_run(request: HttpRequest, name: str, number: int, body: NewModelRun) -> Status[runs.Run]:
    """Start a model run of a version, with its template's weights."""
    version = find.version(name, number)
    against = None if body.against is None else find.version(name, body.against)
    change = None if body.change is None else find.change(body.change)
    dataset = None if body.dataset is None else find.row(models.Dataset.objects.all(), body.dataset)
    plan = model_runs.Plan(body.prompts, body.max_tokens, dataset, body.rows, body.seed)
    return runs.accepted(model_runs.start(version, plan, actor(request), against, change))


@router.get("/model-runs/{int:run_id}", response=ModelRun)
def get_model_run(request: HttpRequest, run_id: int) -> ModelRun:
    """Get a model run, with its evaluation: evidence for a reviewer, and never a gate."""
    run = find.row(model_reports.runs(), run_id)
    evaluation = model_reports.evaluation_of(run) if run.state == run.State.SUCCEEDED else None
    given = {name: run.arguments.get(name) for name in ("weights", "prompts", "max_tokens", "rows", "seed")}
    return ModelRun.of(run, run=runs.shown(run), evaluation=evaluation, **given)


@router.get("/model-runs/{int:run_id}/results", response=Page[Result])
def list_model_results(request: HttpRequest, run_id: int, query: Query[ResultFilters]) -> Page[Result]:
    """List a model run's prompts, each with its replies and their tokens.

    They are deleted with the dataset that they came from.
    """
    rows = model_reports.prompts_of(find.row(model_reports.runs(), run_id), query.only)
    return query.page(rows, lambda row: Result.model_validate(row.content))


@router.post("/templates/{name}/versions/{int:number}/generations", response={202: StartedGeneration})
def start_generation(
    request: HttpRequest, name: str, number: int, body: NewGeneration
) -> Status[StartedGeneration]:
    """Generate one reply on a worker, as the playground does.

    It is refused if no worker can take it, and it cancels your earlier one if that is unfinished.
    """
    limits.PLAYGROUND.check(len(request.body))
    version = find.version(name, number)
    content = body.edit.applied_to(version.to_template()) if body.edit else version.to_template()
    read = read_body(body.conversation, add_generation_prompt=True)
    run = generations.start(version, content, read.conversation, body.max_tokens, actor(request))
    return Status(202, StartedGeneration.of(runs.shown(run), unread=read.unread))


@router.get("/generations/{int:run_id}", response=Generation, openapi_extra=needs(models.Role.AUTHOR))
def get_generation(request: HttpRequest, run_id: int) -> Generation:
    """Get a reply that you asked for.

    Your last five are kept, for at least an hour.
    """
    permissions.require_role(actor(request), models.Role.AUTHOR)
    run = find.row(generations.own(actor(request)), run_id)
    return Generation(run=runs.shown(run), result=generations.result_of(run))
