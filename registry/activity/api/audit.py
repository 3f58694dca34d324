"""The audit trail."""

from datetime import date, datetime
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from ninja import Query
from pydantic import BaseModel, Field

from registry import models
from registry.activity.queries import audit_export, audit_search
from registry.base.api.auth import actor
from registry.base.api.routing import Subject
from registry.base.api.shapes import Name, Page, Shown, Whole, Window

router = Subject("audit")

_FILES = {kind: {"schema": {"type": "string"}} for _, kind in audit_export.FORMATS.values()}


class AuditEntry(Shown):
    id: int
    created_at: datetime
    actor: Name | None
    """Null for the site itself."""
    token: Name | None
    action: str
    summary: str
    """Plain text that follows the actor's name."""
    template: Name | None
    change: int | None
    details: dict[str, Any]


class Filters(BaseModel):
    actor: str = Field("", max_length=150)
    action: str = Field(
        "", max_length=50, description="Whole, such as `change.approved`, or a family, such as `change`."
    )
    template: str = Field("", max_length=100)
    change: Whole | None = None
    since: date | None = Field(None, description="The first day, in UTC.")
    until: date | None = Field(None, description="The last day, in UTC.")

    def entries(self, reader: models.User) -> QuerySet[models.AuditEntry]:
        given = self.model_dump(include=set(Filters.model_fields))
        return audit_search.entries(reader, audit_search.Filters(**given))


class AuditFilters(Filters, Window):
    pass


class Export(Filters):
    format: Literal["csv", "jsonl"] = "jsonl"


@router.get("/audit", response=Page[AuditEntry])
def list_audit_entries(request: HttpRequest, query: Query[AuditFilters]) -> Page[AuditEntry]:
    """List who did what, newest first.

    Only admins get the entries about people, tokens and webhooks.
    """
    return query.page(query.entries(actor(request)), lambda row: AuditEntry.of(row, change=row.change_id))


@router.get("/audit/export", response={200: None}, openapi_extra={"responses": {200: {"content": _FILES}}})
def export_audit_entries(request: HttpRequest, query: Query[Export]) -> StreamingHttpResponse:
    """Get all entries that pass the filters, as JSON Lines or CSV."""
    write, kind = audit_export.FORMATS[query.format]
    return StreamingHttpResponse(write(query.entries(actor(request))), content_type=f"{kind}; charset=utf-8")
