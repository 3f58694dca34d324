from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from registry import search
from registry.models import Run
from registry.operations import checks
from registry.views.context import page_of


@require_safe
def template_list(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "")
    page = page_of(request, search.templates(query), 50)
    is_empty = not page.paginator.count and not query.strip()
    rows = search.summarize(page)
    context = {
        "query": query,
        "page": page,
        "rows": rows,
        "is_empty": is_empty,
        "last_import": Run.objects.filter(kind=Run.Kind.IMPORT).order_by("pk").last() if is_empty else None,
    }
    return render(request, "registry/templates.html", context | _states(rows))


def _states(rows: list[search.Summary]) -> dict[str, Any]:
    """A latest version that has no check is about to get one from the scheduler."""
    found = checks.all_current().filter(version__in=[row.latest for row in rows]).defer("result", "cases")
    by_version = {check.version_id: check for check in found}
    checked = [(row, by_version.get(row.latest.pk)) for row in rows]
    checking = [str(row.template.pk) for row, check in checked if check is None or check.pending]
    return {"checked": checked, "checking": checking}
