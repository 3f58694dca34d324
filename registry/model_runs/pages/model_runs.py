"""Starting a model run, and its page."""

from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from registry.base import lookup, permissions
from registry.base.errors import OperationError
from registry.base.pages.context import page_of, typed_number, user_of
from registry.model_runs.operations import model_runs, weights
from registry.model_runs.pages.results import ModelReport
from registry.model_runs.queries import model_reports
from registry.models import Change, Dataset, Role, Run, Template, User
from registry.review.pages.context import change_or_404, number
from registry.runs.queries import worker_status
from rolecall import RolecallError, limits

_PAGE_SIZE = 25
_USUAL = {"max_tokens": model_runs.USUAL_TOKENS, "rows": model_runs.USUAL_ROWS, "seed": 0}


@require_http_methods(["GET", "HEAD", "POST"])
def start(request: HttpRequest) -> HttpResponse:
    """The address names a change, a template, or neither: then the page first asks for the template."""
    permissions.require_role(user_of(request), Role.AUTHOR)
    asked = request.GET.dict()
    change = change_or_404(number(asked["change"])) if "change" in asked else None
    if not (change or asked.get("template")):
        names = Template.objects.order_by("name").values_list("name", flat=True)
        return render(request, "model_runs/model_run_template.html", {"names": names, "asked": asked})
    template = change.template if change else lookup.template_or_404(asked["template"])
    given, error = _opening(template, change, asked), None
    if request.method == "POST":
        given = request.POST.dict()
        try:
            return redirect(_started(template, change, given, user_of(request)))
        except RolecallError as refusal:
            error = refusal
    context = {"template": template, "change": change, "error": error} | _choices(template, given)
    return render(request, "model_runs/model_run_new.html", context, status=400 if error else 200)


@require_safe
def run_page(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(model_reports.runs(), pk=run_id)
    context: dict[str, Any] = {"run": run}
    if run.state == Run.State.SUCCEEDED:
        report, only = ModelReport(run), request.GET.get("only")
        context |= {"report": report, "only": only}
        if not (run.dataset and run.dataset.deleted_at):
            page = page_of(request, model_reports.prompts_of(run, only), _PAGE_SIZE)
            context |= {"page": page, "answers": list(map(report.answered, page))}
    return render(request, "model_runs/model_run.html", context)


def _opening(template: Template, change: Change | None, asked: Mapping[str, str]) -> dict[str, Any]:
    given = {"prompts": model_runs.DATASET if "dataset" in asked else model_runs.PROBES, **_USUAL, **asked}
    if change:
        return given | {"version": change.head.number, "against": change.base.number}
    return {"version": template.latest_version().number} | given


def _started(template: Template, change: Change | None, given: Mapping[str, str], author: User) -> Run:
    version = lookup.version_or_404(template, given.get("version", ""))
    against = lookup.version_or_404(template, given["against"]) if given.get("against") else None
    prompts = given.get("prompts", "")
    chosen = number(given.get("dataset")) if prompts == model_runs.DATASET else 0
    numbers = {name: typed_number(given.get(name, str(usual))) for name, usual in _USUAL.items()}
    plan = model_runs.Plan(prompts, dataset=Dataset.objects.filter(pk=chosen).first(), **numbers)
    return model_runs.start(version, plan, author, against, change)


def _choices(template: Template, given: Mapping[str, Any]) -> dict[str, Any]:
    chosen = {name: number(str(given.get(name, ""))) for name in ("version", "against", "dataset")}
    versions = template.versions.order_by("-number").only("number", "message", "template")
    datasets = Dataset.objects.filter(deleted_at=None).order_by("-pk").only("name", "rows")
    return _weights(template) | {
        "given": {**given, **chosen},
        "versions": versions.prefetch_related("labels"),
        "datasets": datasets,
        "cases": template.cases.count(),
        "most": {"rows": int(limits.PROMPTS.value), "tokens": int(limits.REPLY.value)},
    }


def _weights(template: Template) -> dict[str, Any]:
    try:
        named = weights.argument_for(template)
    except OperationError as error:
        return {"no_weights": error}
    waiting = worker_status.why_waiting(Run(kind=Run.Kind.MODEL, arguments={"weights": named}))
    return {"weights": named, "waiting": waiting}
