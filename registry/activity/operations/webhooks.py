"""Queueing deliveries. webhook_settings.py has what admins do, and deliveries.py the sending."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from registry.activity.operations import outbox
from registry.activity.queries import payloads
from registry.base import broker, locks
from registry.models import AuditEntry, Delivery, Webhook

KEPT = timedelta(days=30)


def announce(entry: AuditEntry) -> None:
    """Called inside the transaction that records each audit entry."""
    if entry.action not in Webhook.Event.values:
        return
    listening = Webhook.objects.filter(Q(template=None) | Q(template=entry.template), paused=False)
    # Locked, so that deleting a webhook at this moment cannot make the operation fail.
    if chosen := [each for each in locks.held(listening).order_by("pk") if entry.action in each.events]:
        data = payloads.data_of(entry)
        body = payloads.body(entry.action, entry.created_at, data)
        for webhook in chosen:
            queue(webhook, entry.action, "{template} v{version} to {label}".format(**data), body)


def queue(webhook: Webhook, event: str, subject: str, body: str) -> Delivery:
    delivery = webhook.deliveries.create(event=event, subject=subject, body=body, due_at=timezone.now())
    send_on_commit(webhook.pk)
    return delivery


def send_on_commit(webhook_id: int) -> None:
    transaction.on_commit(lambda: _send(webhook_id), robust=True)


def sendable() -> QuerySet[Delivery]:
    return Delivery.objects.filter(webhook__paused=False)


def sweep() -> None:
    """Queue a task for each retry that is due and each lost message, and forget old deliveries."""
    old = Delivery.objects.filter(created_at__lt=timezone.now() - KEPT, due_at=None)
    if expired := list(old.values_list("pk", flat=True)[:500]):
        old.filter(pk__in=expired).delete()
    for webhook_id in set(outbox.unannounced(sendable()).values_list("webhook", flat=True)):
        if not _send(webhook_id):
            return


def _send(webhook_id: int) -> bool:
    return outbox.announce(outbox.unannounced(sendable().filter(webhook=webhook_id)), message_of(webhook_id))


def message_of(webhook_id: int) -> broker.Message:
    return broker.Message("deliver_webhook", (webhook_id,))
