from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from registry import lookup
from registry.operations import labels
from registry.views.context import user_of
from rolecall.errors import RolecallError


@require_POST
def set_label(request: HttpRequest, name: str, number: int) -> HttpResponse:
    version = lookup.version_or_404(lookup.template_or_404(name), number)
    try:
        label = labels.set_label(version, request.POST.get("label", ""), user_of(request))
        messages.success(request, f"{label} now points at {version}.")
    except RolecallError as error:
        messages.error(request, str(error))
    return redirect(version)


@require_POST
def remove_label(request: HttpRequest, name: str, label: str) -> HttpResponse:
    template = lookup.template_or_404(name)
    try:
        labels.remove_label(template, label, user_of(request))
        messages.success(request, f"{label} is removed. Its history stays.")
    except RolecallError as error:
        messages.error(request, str(error))
    return redirect(template)
