from typing import Annotated

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from registry import search
from registry.api.errors import Error

router = Router(tags=["templates"])


class TemplateSummary(Schema):
    name: str
    latest_version: int
    labels: dict[str, int]


class TemplateList(Schema):
    count: int
    items: list[TemplateSummary]


class Window(Schema):
    q: str = ""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0


@router.get("/templates", url_name="templates", response={200: TemplateList, 400: Error, 401: Error})
def list_templates(request: HttpRequest, window: Query[Window]) -> TemplateList:
    """Templates by name, with the version that each label points at."""
    found = search.templates(window.q)
    items = [
        TemplateSummary(name=row.template.name, latest_version=row.latest.number, labels=row.labels)
        for row in search.summarize(found[window.offset : window.offset + window.limit])
    ]
    return TemplateList(count=found.count(), items=items)
