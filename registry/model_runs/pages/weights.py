"""Choosing a template's weights."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from registry.base import lookup, permissions
from registry.base.pages.context import user_of
from registry.model_runs.operations import weights
from registry.models import Role, Template, User
from registry.runs.queries import worker_status
from rolecall.errors import RolecallError


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, name: str) -> HttpResponse:
    permissions.require_role(user_of(request), Role.AUTHOR)
    template = lookup.template_or_404(name)
    given, error = as_stored(template), None
    if request.method == "POST":
        given = request.POST.dict()
        try:
            messages.success(request, _choose(template, given, user_of(request)))
            return redirect(template)
        except RolecallError as refusal:
            error = refusal
    context = {
        "template": template,
        "given": given,
        "error": error,
        "imported": weights.imported(template),
        "aliases": sorted({alias for worker in worker_status.up() for alias in worker.aliases}),
        "servers": template.servers.order_by("name"),
    }
    return render(request, "model_runs/weights.html", context, status=400 if error else 200)


def as_stored(template: Template) -> dict[str, str]:
    """The form has a field for each kind, named after it."""
    if chosen := weights.details(weights.chosen(template)):
        return {"kind": chosen["kind"], chosen["kind"]: chosen["name"], "revision": chosen["revision"]}
    return {"kind": weights.IMPORTED if weights.imported(template) else weights.Kind.HUB}


def _choose(template: Template, given: dict[str, str], author: User) -> str:
    """Gives the message that confirms it."""
    kind = given.get("kind", "")
    revision = given.get("revision", "") if kind == weights.Kind.HUB else ""
    weights.choose(template, kind, given.get(kind, ""), revision, author)
    found = weights.of(template)
    return f"Model runs now use {found}." if found else "The template names no weights."
