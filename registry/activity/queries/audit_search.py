"""Finds entries of the audit trail, for the page, its exports and the API."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from django.db.models import Q, QuerySet

from registry.base import permissions
from registry.models import AuditEntry, Role, Template, User

_FOR_ADMINS = ("account.", "invitation.", "person.", "token.", "webhook.")
_LARGEST_ID = 2**63 - 1


@dataclass(frozen=True)
class Filters:
    """`action` is whole (change.approved) or a family (change). Both dates are included, in UTC."""

    actor: str = ""
    action: str = ""
    template: str = ""
    change: int | None = None
    since: date | None = None
    until: date | None = None


def entries(reader: User, filters: Filters) -> QuerySet[AuditEntry]:
    """The newest first. Only admins read what is about no template: people, tokens and webhooks."""
    permissions.require_role(reader, Role.VIEWER)
    found = AuditEntry.objects.filter(*_subjects(filters))
    if filters.since:
        found = found.filter(created_at__gte=datetime.combine(filters.since, time.min, UTC))
    if filters.until:
        found = found.filter(created_at__lte=datetime.combine(filters.until, time.max, UTC))
    if not reader.is_admin:
        found = found.exclude(template=None)
    return found.select_related("actor", "token", "template").order_by("-pk")


def actions(reader: User) -> list[str]:
    """Those that this reader can filter by."""
    recorded = AuditEntry.objects.values_list("action", flat=True).distinct()
    return sorted(name for name in recorded if reader.is_admin or not name.startswith(_FOR_ADMINS))


def _subjects(filters: Filters) -> list[Q]:
    actor, action, template = (text.strip() for text in (filters.actor, filters.action, filters.template))
    if "\0" in actor + action + template or not 0 <= (filters.change or 0) <= _LARGEST_ID:
        return [Q(pk__in=[])]
    given = [
        (actor, Q(actor__in=User.objects.filter(username__iexact=actor))),
        (action, Q(action=action.lower()) if "." in action else Q(action__startswith=f"{action.lower()}.")),
        (template, Q(template__in=Template.objects.filter(name=template.lower()))),
        (filters.change is not None, Q(change=filters.change)),
    ]
    return [condition for value, condition in given if value]
