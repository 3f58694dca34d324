"""A version's page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from registry import lookup
from registry.display import source
from registry.display.facts import Facts
from registry.models import Template
from registry.views.checks import check_context
from registry.views.context import curl_command, page_of


@require_safe
def version_page(request: HttpRequest, name: str, number: int | None = None) -> HttpResponse:
    template = lookup.template_or_404(name)
    latest = template.latest_version()
    version = latest if number is None else lookup.version_or_404(template, number)
    context = {
        "latest": latest,
        "facts": Facts(version),
        "sources": {name: source.highlight(text) for name, text in version.sources.items()},
        "curl": curl_command(request, template.name, f"version={version.number}"),
    }
    return render(
        request, "registry/version.html", context | check_context(version) | _history(request, template)
    )


def _history(request: HttpRequest, template: Template) -> dict[str, Any]:
    versions = template.versions.select_related("author", "parent").order_by("-number")
    shown = versions.only("template", "number", "message", "created_at", "author__username", "parent__number")
    moves = template.label_moves.order_by("-pk").values(
        "name", "created_at", "author__username", "before__number", "after__number"
    )
    return {
        "labels": list(template.labels.values("name", "version", "version__number")),
        "history": page_of(request, shown, 10, "history"),
        "moves": page_of(request, moves, 10, "moves"),
    }
