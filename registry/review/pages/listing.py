import re
from dataclasses import replace

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from registry.base.pages.context import page_of, user_of
from registry.models import Change, Template
from registry.review.pages import change_list
from registry.review.queries import change_search
from registry.review.queries.change_search import Filters
from rolecall import names

_ALL = "all"


@require_safe
def list_changes(request: HttpRequest) -> HttpResponse:
    template, author, text = (request.GET.get(name, "").strip() for name in ("template", "author", "q"))
    waiting_for = user_of(request) if request.GET.get("waiting") == "1" else None
    filters = Filters(template=template, author=author, text=text, waiting_for=waiting_for)
    state = request.GET.get("state", "").strip().lower()
    state = state if state in (*Change.State.values, _ALL) else Change.State.OPEN
    found = change_search.changes(filters if state == _ALL else replace(filters, state=state))
    page = page_of(request, found.values_list("pk", flat=True), 50)
    context = {
        "filters": filters,
        "is_filtered": filters != Filters(),
        "state": state,
        "counts": _counts(filters),
        "page": page,
        "rows": change_list.rows(page),
        "suggestions": _template_names(filters.template.lower()),
    }
    return render(request, "review/changes.html", context)


def _counts(filters: Filters) -> dict[str, int]:
    found = dict(change_search.changes(filters).order_by().values_list("state").annotate(Count("pk")))
    return {state: found.get(state, 0) for state in Change.State.values} | {_ALL: sum(found.values())}


def _template_names(part: str) -> list[str]:
    """The filter needs a whole name, so the page offers those that hold what was typed."""
    if not re.fullmatch(names.PATTERN, part.removesuffix(".")):
        return []
    found = Template.objects.filter(name__contains=part[:100]).exclude(name=part).order_by("name")
    return list(found.values_list("name", flat=True)[:8])
