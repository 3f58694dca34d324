"""The form that starts an import, with a tab for each source."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from registry.base import permissions
from registry.base.pages.context import user_of
from registry.models import Run
from registry.versions.operations import imports, uploads
from registry.versions.operations.template_files import TemplateFile
from rolecall import limits
from rolecall.errors import RolecallError
from rolecall.formats import model_files


@require_http_methods(["GET", "HEAD", "POST"])
def import_form(request: HttpRequest, tab: str) -> HttpResponse:
    permissions.require_author(user_of(request))
    upload, error = request.FILES.get("template_file"), None
    if request.method == "POST":
        try:
            return redirect(_start(request, tab, uploads.template_file(upload)))
        except RolecallError as refusal:
            error = str(refusal)
    context = file_picker_context() | {
        "tab": tab,
        "error": error,
        "given": request.POST or request.GET,
        "chosen_before": upload.name if upload else request.GET.get("template_file"),
        "source_limit": limits.SOURCE,
        "max_source_bytes": str(TemplateFile.most_bytes()),
    }
    return render(request, f"versions/import_{tab}.html", context, status=400 if error else 200)


def file_picker_context() -> dict[str, Any]:
    """What the browser needs to pick a tokenizer's files out of a model's folder."""
    return {
        "names": model_files.NAMES,
        "vocabularies": model_files.VOCABULARIES,
        "limit": limits.TOKENIZER,
        "max_bytes": str(int(limits.TOKENIZER.value)),
    }


def _start(request: HttpRequest, tab: str, file: TemplateFile | None) -> Run:
    given, author = request.POST, user_of(request)
    name, loader = given.get("name", ""), given.get("loader", "")
    if tab == "hub":
        return imports.import_from_hub(given.get("model", ""), name, author, loader, file)
    if tab == "template":
        return imports.import_on_template(given.get("base", ""), name, author, file)
    named = uploads.read(request.FILES.getlist("files"), given.getlist("paths"))
    return imports.import_upload(named, name, author, loader, file)
