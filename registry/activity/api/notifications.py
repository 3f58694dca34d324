"""A person's own notifications."""

from datetime import datetime
from typing import Annotated

from django.http import HttpRequest
from ninja import Query

from registry import models
from registry.activity.operations import notifications
from registry.activity.queries import notices
from registry.base import links
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Page, Shown, Whole, Window, one_of

router = Subject("notifications")

_ANYONE = needs(models.Role.VIEWER)


class Notification(Shown):
    """All of its text is plain."""

    id: int
    kind: Annotated[str, one_of(models.Notification.Kind)]
    subject: str
    sentence: str
    excerpt: str
    url: str
    changes: list[int]
    updated_at: datetime
    read_at: datetime | None


class NotificationFilters(Window):
    unread: bool = False


class Read(Given):
    up_to: Whole | None = None
    """The newest that you saw, so that one which came since stays unread."""


def _shown(request: HttpRequest, notice: notices.Notice) -> Notification:
    words = {"subject": notice.subject, "sentence": notice.sentence, "excerpt": notice.excerpt}
    return Notification.of(notice.notification, url=links.absolute(request, notice.path), **words)


@router.get("/notifications", response=Page[Notification])
def list_notifications(request: HttpRequest, query: Query[NotificationFilters]) -> Page[Notification]:
    """List your notifications, newest first."""
    inbox = notifications.inbox(actor(request))
    rows = inbox.filter(read_at=None) if query.unread else inbox
    items = [_shown(request, notice) for notice in notices.notices_of(query.cut(rows))]
    return Page(count=rows.count(), items=items)


@router.post("/notifications/read", response={204: None}, openapi_extra=_ANYONE)
def read_notifications(request: HttpRequest, body: Read) -> None:
    """Mark your notifications as read."""
    notifications.mark_all_read(actor(request), body.up_to)


@router.post("/notifications/{int:notification_id}/read", response={204: None}, openapi_extra=_ANYONE)
def read_notification(request: HttpRequest, notification_id: int) -> None:
    """Mark one notification as read."""
    notifications.mark_read(find.row(notifications.inbox(actor(request)), notification_id), actor(request))
