from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from registry.base import permissions
from registry.base.errors import OperationError
from registry.base.pages.context import page_of, showing_refusal, user_of
from registry.datasets.operations import datasets
from registry.datasets.pages import glimpse
from registry.models import Dataset, Run
from rolecall import limits
from rolecall.errors import RolecallError
from rolecall.runs.rows import SHAPES


@require_safe
def dataset_list(request: HttpRequest) -> HttpResponse:
    rows = Dataset.objects.filter(deleted_at=None).select_related("author").defer("preview").order_by("-pk")
    return render(request, "datasets/list.html", {"page": page_of(request, rows, 50)})


@require_http_methods(["GET", "HEAD", "POST"])
def upload(request: HttpRequest) -> HttpResponse:
    """The query, which says what a run is wanted for, goes on to the dataset's page."""
    permissions.require_author(user_of(request))
    limit = limits.DATASET
    context = {"given": request.POST, "shapes": SHAPES, "limit": limit, "max_bytes": str(int(limit.value))}
    if request.method != "POST":
        return render(request, "datasets/upload.html", context)
    try:
        page = _upload(request).get_absolute_url()
    except RolecallError as error:
        return render(request, "datasets/upload.html", context | {"error": error}, status=400)
    return redirect(f"{page}?{request.GET.urlencode()}" if request.GET else page)


@require_safe
def dataset_page(request: HttpRequest, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset.objects.select_related("author"), pk=dataset_id)
    runs = dataset.runs.exclude(kind=Run.Kind.PREPARE).select_related("version__template", "against")
    page = page_of(request, runs.order_by("-pk"), 10)
    context = {
        "dataset": dataset,
        "shapes": SHAPES,
        "preview": [
            row | {"glimpse": glimpse.of(row["body"], row.get("label"), row.get("rejected"))}
            for row in dataset.preview
        ],
        "splitting": dataset.runs.filter(kind=Run.Kind.PREPARE).order_by("pk").last(),
        "page": page,
        "busy": any(not run.finished for run in page),
    }
    return render(request, "datasets/dataset.html", context)


@require_POST
def reshape(request: HttpRequest, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=dataset_id)
    with showing_refusal(request):
        datasets.reshape(dataset, request.POST.get("shape", ""), user_of(request))
    return redirect(dataset)


@require_POST
def delete(request: HttpRequest, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=dataset_id)
    with showing_refusal(request):
        datasets.delete(dataset, user_of(request))
        messages.success(request, f"The dataset {dataset} is deleted.")
        return redirect("registry:datasets")
    return redirect(dataset)


def _upload(request: HttpRequest) -> Dataset:
    file, name, shape = request.FILES.get("file"), request.POST.get("name", ""), request.POST.get("shape")
    if file is None:
        raise OperationError("Choose a file.")
    return datasets.upload(file, name, user_of(request), shape or None)
