"""The form that starts an import, with a tab for each source."""

import re
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from registry.base import permissions
from registry.base.errors import OperationError
from registry.base.pages.context import user_of
from registry.models import Run
from registry.versions.operations import imports, uploads
from registry.versions.operations.template_files import TemplateFile
from rolecall import limits
from rolecall.errors import RolecallError
from rolecall.formats import model_files
from rolecall.io.wording import counted

# A space parts models only before an owner's name: "Llama 3 8B" is one wrong name, not three.
_BETWEEN_MODELS = re.compile(r"[,\r\n]|\s(?=\S*/)")


@require_http_methods(["GET", "HEAD", "POST"])
def import_form(request: HttpRequest, tab: str) -> HttpResponse:
    permissions.require_author(user_of(request))
    upload, error = request.FILES.get("template_file"), None
    given, refused = (request.POST or request.GET).dict(), {}
    models = list(filter(None, map(str.strip, _BETWEEN_MODELS.split(request.POST.get("model", "")))))
    if request.method == "POST":
        try:
            file = uploads.template_file(upload)
            if tab != "hub" or len(models) < 2:
                return redirect(_start(request, tab, file))
            if not (refused := _start_list(request, models, file)):
                return redirect("registry:runs")
            given["model"] = "\n".join(refused)
        except RolecallError as refusal:
            error = str(refusal)
    context = file_picker_context() | {
        "tab": tab,
        "error": error,
        "given": given,
        "refused": refused.items(),
        "chosen_before": upload.name if upload else request.GET.get("template_file"),
        "source_limit": limits.SOURCE,
        "max_source_bytes": str(TemplateFile.most_bytes()),
    }
    return render(request, f"versions/import_{tab}.html", context, status=400 if error or refused else 200)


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
        return imports.import_from_hub(given.get("model", "").strip().strip(","), name, author, loader, file)
    if tab == "template":
        return imports.import_on_template(given.get("base", ""), name, author, file)
    sent = request.FILES.getlist("files"), given.getlist("paths")
    return imports.import_upload(uploads.read(*sent), name, author, loader, file, uploads.source(*sent))


def _start_list(request: HttpRequest, models: list[str], file: TemplateFile | None) -> dict[str, str]:
    """Gives the models that were refused, with the reasons."""
    if request.POST.get("name", "").strip():
        raise OperationError("A name goes with one model. Leave it empty, and each is named after its model.")
    started = imports.import_list(models, user_of(request), request.POST.get("loader", ""), file)
    refused = {model: str(each) for model, each in started.items() if not isinstance(each, Run)}
    if count := len(started) - len(refused):
        messages.success(request, f"Started {counted(count, 'import')}.")
    return refused
