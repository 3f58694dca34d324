"""Webhooks and their deliveries."""

from datetime import datetime
from typing import Annotated

from django.http import HttpRequest
from ninja import Query

from registry import models
from registry.activity.operations import webhook_settings
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Name, Page, Shown, Window, one_of

router = Subject("webhooks")

_ADMIN = needs(models.Role.ADMIN)
_ONE = "/webhooks/{int:webhook_id}"


class Webhook(Shown):
    id: int
    url: str
    events: list[Annotated[str, one_of(models.Webhook.Event)]]
    template: Name | None
    allow_private: bool
    paused: bool
    created_at: datetime


class WebhookWithSecret(Webhook):
    secret: str
    """It is not shown again."""


class Attempt(Shown):
    started_at: datetime
    milliseconds: int
    status: int | None
    """Null when there was no response."""
    excerpt: str
    error: str


class Delivery(Shown):
    id: int
    message_id: str
    event: str
    subject: str
    body: str
    """The JSON text that is signed and sent."""
    state: Annotated[str, one_of(models.Delivery.State)]
    due_at: datetime | None
    created_at: datetime
    attempts: list[Attempt]


class WebhookTarget(Given):
    url: str
    events: list[Annotated[str, one_of(models.Webhook.Event)]] = models.Webhook.Event.values
    template: str | None = None
    """With none, it gets the events of all."""
    allow_private: bool = False
    """A token cannot allow a private address."""

    def target(self) -> webhook_settings.Target:
        template = None if self.template is None else find.template(self.template)
        return webhook_settings.Target(self.url, self.events, template, self.allow_private)


class Pause(Given):
    paused: bool


def _webhook(request: HttpRequest, webhook_id: int) -> models.Webhook:
    return find.row(webhook_settings.visible_to(actor(request)), webhook_id)


def _delivery(delivery: models.Delivery) -> Delivery:
    return Delivery.of(delivery, attempts=delivery.attempts.all())


@router.get("/webhooks", response=Page[Webhook], openapi_extra=_ADMIN)
def list_webhooks(request: HttpRequest, query: Query[Window]) -> Page[Webhook]:
    """List webhooks."""
    return query.page(webhook_settings.visible_to(actor(request)), Webhook.of)


@router.post("/webhooks", response={201: WebhookWithSecret}, openapi_extra=_ADMIN)
def create_webhook(request: HttpRequest, body: WebhookTarget) -> WebhookWithSecret:
    """Add a webhook."""
    return WebhookWithSecret.of(webhook_settings.create(body.target(), actor(request)))


@router.get(_ONE, response=Webhook, openapi_extra=_ADMIN)
def get_webhook(request: HttpRequest, webhook_id: int) -> Webhook:
    """Get a webhook."""
    return Webhook.of(_webhook(request, webhook_id))


@router.put(_ONE, response=Webhook, openapi_extra=_ADMIN)
def update_webhook(request: HttpRequest, webhook_id: int, body: WebhookTarget) -> Webhook:
    """Set where a webhook sends, and what."""
    webhook = _webhook(request, webhook_id)
    webhook_settings.update(webhook, body.target(), actor(request))
    return Webhook.of(webhook)


@router.delete(_ONE, response={204: None}, openapi_extra=_ADMIN)
def delete_webhook(request: HttpRequest, webhook_id: int) -> None:
    """Delete a webhook, with its deliveries."""
    webhook_settings.delete(_webhook(request, webhook_id), actor(request))


@router.put(f"{_ONE}/paused", response=Webhook, openapi_extra=_ADMIN)
def pause_webhook(request: HttpRequest, webhook_id: int, body: Pause) -> Webhook:
    """Pause a webhook, or resume it."""
    webhook = _webhook(request, webhook_id)
    webhook_settings.set_paused(webhook, body.paused, actor(request))
    return Webhook.of(webhook)


@router.post(f"{_ONE}/rotate", response=WebhookWithSecret, openapi_extra=_ADMIN)
def rotate_webhook_secret(request: HttpRequest, webhook_id: int) -> WebhookWithSecret:
    """Give a webhook a new secret.

    The old one signs too for a day.
    """
    webhook = _webhook(request, webhook_id)
    return WebhookWithSecret.of(webhook, secret=webhook_settings.rotate_secret(webhook, actor(request)))


@router.post(f"{_ONE}/ping", response={202: Delivery}, openapi_extra=_ADMIN)
def ping_webhook(request: HttpRequest, webhook_id: int) -> Delivery:
    """Send a test event."""
    return _delivery(webhook_settings.ping(_webhook(request, webhook_id), actor(request)))


@router.get(f"{_ONE}/deliveries", response=Page[Delivery], openapi_extra=_ADMIN)
def list_deliveries(request: HttpRequest, webhook_id: int, query: Query[Window]) -> Page[Delivery]:
    """List a webhook's deliveries with their attempts, newest first."""
    rows = _webhook(request, webhook_id).deliveries.prefetch_related("attempts")
    return query.page(rows.order_by("-pk"), _delivery)


@router.post(_ONE + "/deliveries/{int:delivery_id}/redeliver", response={202: Delivery}, openapi_extra=_ADMIN)
def redeliver(request: HttpRequest, webhook_id: int, delivery_id: int) -> Delivery:
    """Send a delivery again."""
    delivery = find.row(_webhook(request, webhook_id).deliveries.all(), delivery_id)
    webhook_settings.redeliver(delivery, actor(request))
    delivery.refresh_from_db()
    return _delivery(delivery)
