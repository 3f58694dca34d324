"""Telling people what happened. Each reads only their own notifications, which leaves no audit entry."""

from datetime import timedelta

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.utils import timezone

from registry.activity.operations import outbox
from registry.activity.queries import audience
from registry.base import broker, permissions
from registry.models import AuditEntry, Notification, Role, User
from registry.models.notifications import Email

Kind = Notification.Kind

SEND_EMAILS = broker.Message("send_emails")
# One operation can record several entries, each at most this long after the one before.
_ENTRY_GAP = timedelta(seconds=10)
# An email waits for the operation's other entries.
EMAIL_DELAY = timedelta(seconds=3)

# The actions that one operation can record together. Of each group, the last is the one to tell.
_TOGETHER = (
    ("change.opened", "change.review_requested"),
    ("change.reopened", "change.approvals_voided"),
    ("change.revised", "change.approvals_voided"),
    ("change.approved",),
    ("change.changes_requested",),
    ("change.released",),
    ("change.closed",),
)


def announce(entry: AuditEntry) -> None:
    """Called inside the transaction that records each audit entry."""
    if not (kinds := audience.of(entry)):
        return
    people = User.objects.filter(pk__in=kinds, is_active=True).in_bulk()
    recent = Notification.objects.filter(user__in=people, updated_at__gte=entry.created_at - _ENTRY_GAP)
    latest = {each.user_id: each for each in recent.select_related("entry__change").order_by("pk")}
    fresh = [
        Notification(
            user=person, entry=entry, kind=kinds[pk], changes=[entry.change_id] if entry.change else []
        )
        for pk, person in people.items()
        if not (pk in latest and _absorb(latest[pk], entry, kinds[pk]))
    ]
    emailed = [each for each in Notification.objects.bulk_create(fresh) if is_emailed(each.user)]
    due_at = timezone.now() + EMAIL_DELAY
    Email.objects.bulk_create(Email(notification=each, due_at=due_at) for each in emailed)


def sweep() -> None:
    """Called by the scheduler, so that no request waits for the mail server or even for the broker."""
    outbox.Lease.take_back_expired(Email.objects.all())
    if settings.ROLECALL_SENDS_EMAIL:
        outbox.announce(outbox.unannounced(Email.objects.all()), SEND_EMAILS)


def inbox(user: User) -> QuerySet[Notification]:
    """Newest first, with all that `notices.notice_of` reads."""
    permissions.require_role(user, Role.VIEWER)
    rows = user.notifications.select_related("entry__actor", "entry__change", "entry__template")
    return rows.order_by("-pk")


def unread(user: User) -> QuerySet[Notification]:
    return Notification.objects.filter(user=user, read_at=None)


def mark_read(notification: Notification, user: User) -> None:
    permissions.require_writer(user)
    if notification.user_id != user.pk:
        raise PermissionDenied("This notification is somebody else's.")
    if notification.read_at is None:
        notification.read_at = timezone.now()
        notification.save(update_fields=["read_at"])


def mark_all_read(user: User, up_to: int | None = None) -> None:
    """`up_to` is the newest that the person saw, so that one which came since stays unread."""
    permissions.require_writer(user)
    rows = unread(user) if up_to is None else unread(user).filter(pk__lte=up_to)
    rows.update(read_at=timezone.now())


def is_emailed(user: User) -> bool:
    return bool(settings.ROLECALL_SENDS_EMAIL and user.is_active and user.wants_email and user.email)


def _absorb(notification: Notification, entry: AuditEntry, kind: Kind) -> bool:
    """Let an unread notification stand for this entry too, if one operation made both."""
    first = notification.entry
    order = next((actions for actions in _TOGETHER if {first.action, entry.action} <= set(actions)), None)
    if notification.read_at or not order or not _same_operation(first, entry):
        return False
    if order.index(entry.action) >= order.index(first.action):
        notification.entry, notification.kind = entry, kind
    notification.changes = sorted({*notification.changes, entry.change_id})
    notification.updated_at = entry.created_at
    notification.save(update_fields=["entry", "kind", "changes", "updated_at"])
    return True


def _same_operation(first: AuditEntry, second: AuditEntry) -> bool:
    if first.actor_id != second.actor_id or not (first.change and second.change):
        return False
    in_one_batch = first.change.batch_id is not None and first.change.batch_id == second.change.batch_id
    # Altering a pinned case voids the approvals of all the template's changes.
    both_void = first.action == second.action == "change.approvals_voided"
    return (
        first.change == second.change
        or in_one_batch
        or (both_void and first.template_id == second.template_id)
    )
