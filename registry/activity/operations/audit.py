"""The audit trail. Notifications and webhooks follow from its entries."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from registry.activity.operations import notifications, webhooks
from registry.base import validation
from registry.models import AuditEntry, Change, Template, User


@transaction.atomic
def record(
    actor: User | None, action: str, summary: str, about: Template | Change | None = None, /, **details: Any
) -> AuditEntry:
    """Call it in the transaction that makes the write, so that neither exists without the other."""
    change = about if isinstance(about, Change) else None
    entry = AuditEntry.objects.create(
        actor=actor,
        token=actor.token if actor else None,
        action=action,
        summary=validation.storable(summary),
        template=about.template if isinstance(about, Change) else about,
        change=change,
        details=details,
    )
    if change:
        Change.objects.filter(pk=change.pk).update(updated_at=timezone.now())
    notifications.announce(entry)
    webhooks.announce(entry)
    return entry
