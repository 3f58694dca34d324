from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from registry.base.pages.context import page_of, showing_refusal, user_of
from registry.models import Run
from registry.review.pages.context import change_or_404, number
from registry.runs.operations import runs
from registry.servers.queries import server_states

_TABS: dict[str, str] = {
    Run.Kind.IMPORT: "Imports",
    Run.Kind.CHECK: "Checks",
    Run.Kind.UPSTREAM: "Upstream",
    Run.Kind.VERIFY: "Servers",
    Run.Kind.DATASET: "Datasets",
    Run.Kind.MODEL: "Models",
}


@require_safe
def run_list(request: HttpRequest) -> HttpResponse:
    """Each kind has a list of its own, because those that start by themselves outnumber the rest."""
    asked = request.GET.get("kind", "")
    kind = asked if asked in _TABS else Run.Kind.IMPORT
    kinds = [kind, Run.Kind.PREPARE] if kind == Run.Kind.DATASET else [kind]
    change = change_or_404(number(request.GET["change"])) if "change" in request.GET else None
    rows = change.runs.all() if change else Run.objects.filter(kind__in=kinds)
    if kind == Run.Kind.VERIFY:
        rows = rows.prefetch_related(Prefetch("verification", server_states.verifications()))
    page = page_of(request, rows.select_related("author").order_by("-pk"), 50)
    busy = any(not run.finished for run in page)
    context = {"page": page, "tabs": _TABS, "kind": kind, "change": change, "busy": busy}
    return render(request, "runs/runs.html", context)


@require_safe
def run_page(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.exclude(kind=Run.Kind.GENERATE), pk=run_id)
    if run.kind in (Run.Kind.DATASET, Run.Kind.MODEL):
        return redirect(run)
    return render(request, "runs/run.html", {"run": run})


@require_safe
def run_progress(request: HttpRequest, run_id: int) -> HttpResponse:
    """Polled while a run lasts. Its end changes the whole page."""
    run = get_object_or_404(Run, pk=run_id)
    if run.finished:
        return HttpResponseClientRefresh()
    return render(request, "runs/parts/progress.html", {"run": run})


@require_POST
def retry(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    with showing_refusal(request):
        run = runs.retry(run, user_of(request))
    return redirect(run.version if run.kind == Run.Kind.CHECK and run.version else run)


@require_POST
def cancel(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    with showing_refusal(request):
        runs.cancel(run, user_of(request))
    return redirect(run)


@require_POST
def delete(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    with showing_refusal(request):
        runs.delete(run, user_of(request))
        messages.success(request, f"Run #{run.pk} is deleted.")
        return redirect(f"{reverse('registry:runs')}?kind={run.kind}")
    return redirect(run)
