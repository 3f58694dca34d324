"""A label's page, with its history, and the forms that set it, remove it and roll it back."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from registry.base import lookup, permissions
from registry.base.pages.context import curl_command, page_of, showing_refusal, user_of
from registry.models import Template, Version
from registry.review.operations import releases
from registry.servers.queries import traffic
from registry.versions.operations import labels
from registry.versions.queries import label_history, version_warnings
from rolecall.errors import RolecallError

_MOST_CHOICES = 30
_MOST_KEPT = 50  # Characters of a refused name. Its box takes no more.


@require_safe
def label_page(request: HttpRequest, name: str, label: str) -> HttpResponse:
    return _page(request, lookup.template_or_404(name), label)


@require_POST
def set_label(request: HttpRequest, name: str, number: int) -> HttpResponse:
    version = lookup.numbered_or_404(name, number)
    typed = request.POST.get("label", "")
    with showing_refusal(request):
        label = labels.set_label(version, typed, user_of(request))
        messages.success(request, f"{label} now points at {version}.")
        return redirect(version)
    return redirect(f"{version.get_absolute_url()}?{urlencode({'refused': typed[:_MOST_KEPT]})}")


@require_POST
def remove_label(request: HttpRequest, name: str, label: str) -> HttpResponse:
    template = lookup.template_or_404(name)
    with showing_refusal(request):
        labels.remove_label(template, label, user_of(request))
        messages.success(request, f"{label} is removed. Its history stays.")
    return redirect(template)


@require_POST
def roll_back(request: HttpRequest, name: str, label: str) -> HttpResponse:
    permissions.require_author(user_of(request))
    template, given = lookup.template_or_404(name), request.POST
    version = lookup.version_or_404(template, given.get("to", ""))
    seen = lookup.version_or_404(template, given["seen"]) if given.get("seen") else None
    try:
        releases.roll_back(version, label, given.get("reason", ""), user_of(request), seen)
    except RolecallError as error:
        return _page(request, template, label, error)
    messages.success(request, f"{label} is rolled back to {version}.")
    return redirect("registry:label", name, label)


def _page(
    request: HttpRequest, template: Template, label: str, error: Exception | None = None
) -> HttpResponse:
    moves = page_of(request, label_history.moves(template, label), 30)
    if not moves:
        raise Http404(f"{template} has never had a label named {label!r}.")
    current = labels.version_of(template, label)
    context = {
        "template": template,
        "label": label,
        "current": current,
        "moves": moves,
        "error": error,
        "traffic": traffic.by_label(template.name, label),
        "curl": curl_command(request, template.name, f"label={label}"),
    }
    context |= _choices(request, template, label, current) | _at(request, template, label)
    return render(request, "versions/label.html", context, status=400 if error else 200)


def _choices(request: HttpRequest, template: Template, label: str, current: Version | None) -> dict[str, Any]:
    """The recent versions to roll back to. An older one is chosen from its entry in the history."""
    held = [n for n in label_history.held(template, label) if not current or n != current.number]
    asked = request.POST.get("to") or request.GET.get("to")
    marks = version_warnings.of_label(template, label)
    is_protected = label in template.protected_labels
    sound = [
        n for n in held if n not in marks or not (is_protected or marks[n] == version_warnings.ROLLED_BACK)
    ]
    before = label_history.before(current, label) if current else None
    usual = before if before in sound else next(iter(sound), None)
    chosen = next((number for number in held if str(number) == asked), usual)
    shown = template.versions.filter(number__in=[*held[:_MOST_CHOICES], chosen or 0])
    choices = sorted(shown.values_list("number", "message"), key=lambda row: held.index(row[0]))
    return {"choices": [(*row, marks.get(row[0])) for row in choices], "chosen": chosen}


def _at(request: HttpRequest, template: Template, label: str) -> dict[str, Any]:
    if not (text := request.GET.get("at", "").strip()):
        return {}
    try:
        moment = label_history.parse_moment(text)
    except RolecallError as error:
        return {"at_error": error}
    return {"moment": moment, "then": label_history.at(template, label, moment)}
