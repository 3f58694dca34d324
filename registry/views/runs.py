from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from registry.models import Run
from registry.operations import runs
from registry.views.context import page_of, user_of
from rolecall.errors import RolecallError


@require_safe
def run_list(request: HttpRequest) -> HttpResponse:
    """Checks start by themselves and outnumber the rest, so they have a list of their own."""
    of_checks = request.GET.get("kind") == Run.Kind.CHECK
    is_check = Q(kind=Run.Kind.CHECK)
    rows = Run.objects.filter(is_check if of_checks else ~is_check).select_related("author")
    page = page_of(request, rows.order_by("-pk"), 50)
    context = {"page": page, "of_checks": of_checks, "busy": any(not run.finished for run in page)}
    return render(request, "registry/runs.html", context)


@require_safe
def run_page(request: HttpRequest, run_id: int) -> HttpResponse:
    return render(request, "registry/run.html", {"run": get_object_or_404(Run, pk=run_id)})


@require_safe
def run_progress(request: HttpRequest, run_id: int) -> HttpResponse:
    """Polled while a run lasts. Its end changes the whole page."""
    run = get_object_or_404(Run, pk=run_id)
    if run.finished:
        return HttpResponseClientRefresh()
    return render(request, "registry/parts/progress.html", {"run": run})


@require_POST
def retry(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    try:
        run = runs.retry(run, user_of(request))
    except RolecallError as error:
        messages.error(request, str(error))
    return redirect(run.version if run.kind == Run.Kind.CHECK and run.version else run)
