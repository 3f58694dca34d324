"""A version's page, and two versions compared."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from registry import lookup
from registry.display import comparison, source
from registry.display.facts import Facts
from registry.models import Template, Version
from registry.views.context import curl_command, page_of


@require_safe
def version_page(request: HttpRequest, name: str, number: int | None = None) -> HttpResponse:
    template = lookup.template_or_404(name)
    latest = template.latest_version()
    version = latest if number is None else lookup.version_or_404(template, number)
    context = {
        "template": template,
        "version": version,
        "latest": latest,
        "facts": Facts(version),
        "sources": {name: source.highlight(text) for name, text in version.sources.items()},
        "curl": curl_command(request, template.name, f"version={version.number}"),
    }
    return render(request, "registry/version.html", context | _history(request, template))


@require_safe
def compare(request: HttpRequest, name: str) -> HttpResponse:
    template = lookup.template_or_404(name)
    after = _named(template, request.GET.get("to")) or template.latest_version()
    before = _named(template, request.GET.get("from")) or after.parent or template.forked_from or after
    context = {
        "template": template,
        "before": before,
        "after": after,
        "before_name": _name(template, before),
        "after_name": _name(template, after),
        "choices": _choices(template, before, after),
        "comparison": comparison.compare(before, after),
    }
    return render(request, "registry/compare.html", context)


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


def _named(template: Template, text: str | None) -> Version | None:
    """`3` is a version of this template, and `other@3` one of another."""
    if not text:
        return None
    other, _, number = text.rpartition("@")
    return lookup.version_or_404(lookup.template_or_404(other) if other else template, number)


def _name(template: Template, version: Version) -> str:
    return str(version) if version.template_id == template.pk else f"{version.template}@{version}"


def _choices(template: Template, *shown: Version) -> list[str]:
    own = [f"v{number}" for number in template.versions.order_by("-number").values_list("number", flat=True)]
    others = [_name(template, version) for version in (*shown, template.forked_from) if version]
    return list(dict.fromkeys(own + others))
