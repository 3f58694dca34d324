"""A version's page. A template's own address shows its production version."""

from typing import Any

from django.conf import settings
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from registry.base import lookup
from registry.base.pages.context import curl_command, page_of
from registry.model_runs.operations import weights
from registry.models import PRODUCTION, Case, Change, Template, Version
from registry.review.queries import siblings
from registry.servers.queries import server_states
from registry.versions.operations import checks, labels, upstream
from registry.versions.pages import source
from registry.versions.pages.facts import Facts
from registry.versions.queries import vocabulary_notes
from registry.versions.queries.check_pair import PIN_RULE

_MOST_LISTED = 8


@require_safe
def version_page(request: HttpRequest, name: str, number: int | None = None) -> HttpResponse:
    template = lookup.template_or_404(name)
    latest, production = template.latest_version(), labels.version_of(template, PRODUCTION)
    version = (production or latest) if number is None else lookup.version_or_404(template, number)
    by_label = number is None and production
    context = {
        "latest": latest,
        "production": production,
        "facts": Facts(version),
        "imported": vocabulary_notes.imported(version),
        "sources": {name: source.highlight(text) for name, text in version.sources.items()},
        "curl": curl_command(
            request, name, f"label={PRODUCTION}" if by_label else f"version={version.number}"
        ),
        "history": page_of(request, _history(template), 10, "history"),
    }
    context |= _checked(version) | _labels(template, version) | _related(template, version)
    return render(request, "versions/version.html", context)


@require_safe
def version_checks(request: HttpRequest, name: str, number: int) -> HttpResponse:
    """The fragment that the page polls while its check is under way."""
    version = lookup.numbered_or_404(name, number)
    return render(request, "versions/parts/checks_update.html", _checked(version))


def _checked(version: Version) -> dict[str, Any]:
    check = checks.current(version)
    found = {finding.key for finding in check.report.findings} if check.done else None
    cases = version.template.cases.select_related("author", "pinned_from")
    rows = [(case, _first_user_text(case), _pin_differs(case, found)) for case in cases]
    return {"template": version.template, "version": version, "check": check, "cases": rows}


def _first_user_text(case: Case) -> str:
    """To recognise the case by."""
    said = (each.get("content") for each in case.conversation["messages"] if each.get("role") == "user")
    return next((text[:200] for text in said if isinstance(text, str)), "")


def _pin_differs(case: Case, found: set[tuple[str, str]] | None) -> bool | None:
    """None for a case that is not pinned, or not yet checked."""
    return None if found is None or case.ids is None else (PIN_RULE, case.name) in found


def _history(template: Template) -> QuerySet[Version]:
    versions = template.versions.select_related("author", "parent").order_by("-number")
    return versions.only("template", "number", "message", "created_at", "author__username", "parent__number")


def _labels(template: Template, version: Version) -> dict[str, Any]:
    held = dict(template.label_moves.values_list("name").annotate(Count("after", distinct=True)))
    rows = [
        {
            **row,
            "protected": row["name"] in template.protected_labels,
            "has_past": held.get(row["name"], 0) > 1,
        }
        for row in template.labels.values("name", "version", "version__number")
    ]
    return {
        "labels": rows,
        "removed_labels": sorted(held.keys() - {row["name"] for row in rows}),
        "was_production": template.label_moves.filter(name=PRODUCTION, after=version).exists(),
    }


def _related(template: Template, version: Version) -> dict[str, Any]:
    changes = (
        template.changes.filter(state=Change.State.OPEN).select_related("author").order_by("-updated_at")
    )
    others, servers = siblings.of(template), server_states.rows().filter(template=template)
    return {
        "changes": changes[:_MOST_LISTED],
        "change_count": changes.count(),
        "proposed_in": changes.filter(head=version).first(),
        "siblings": others[:_MOST_LISTED],
        "sibling_count": others.count(),
        "servers": server_states.standings(servers[:_MOST_LISTED]),
        "server_count": servers.count(),
        "weights": weights.of(template),
        "upstream_run": upstream.runs_of(template).first(),
        "upstream_hours": settings.ROLECALL_UPSTREAM_HOURS,
    }
