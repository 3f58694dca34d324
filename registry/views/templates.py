from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from registry import search
from registry.models import Run
from registry.views.context import page_of


@require_safe
def template_list(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "")
    page = page_of(request, search.templates(query), 50)
    is_empty = not page.paginator.count and not query.strip()
    context = {
        "query": query,
        "page": page,
        "rows": search.summarize(page),
        "is_empty": is_empty,
        "last_import": Run.objects.filter(kind=Run.Kind.IMPORT).order_by("pk").last() if is_empty else None,
    }
    return render(request, "registry/templates.html", context)
