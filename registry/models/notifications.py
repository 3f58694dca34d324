from django.db import models
from django.urls import reverse
from django.utils import timezone

from registry.models.audit import AuditEntry
from registry.models.fields import ExactJSONField
from registry.models.outgoing import Outgoing
from registry.models.users import User


class Notification(models.Model):
    """An audit entry that one person should know of."""

    class Kind(models.TextChoices):
        OPENED = "opened"
        REVIEW_REQUESTED = "review-requested"
        REVISED = "revised"
        APPROVED = "approved"
        CHANGES_REQUESTED = "changes-requested"
        APPROVAL_VOIDED = "approval-voided"
        REVIEW_DISMISSED = "review-dismissed"
        COMMENTED = "commented"
        MENTIONED = "mentioned"
        RELEASED = "released"
        CLOSED = "closed"
        REOPENED = "reopened"
        ROLLED_BACK = "rolled-back"
        REVIEW_POSSIBLE = "review-possible"
        STOPPED_MATCHING = "stopped-matching"

    user = models.ForeignKey(User, models.PROTECT, related_name="notifications")
    entry = models.ForeignKey(AuditEntry, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.COMMENTED)
    changes = ExactJSONField(default=list, help_text="The ID of each change that the deed touched.")
    updated_at = models.DateTimeField(default=timezone.now)
    read_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["user", "id"], condition=models.Q(read_at=None), name="notification_unread")
        ]

    def get_absolute_url(self) -> str:
        return reverse("registry:notification", args=[self.pk])


class Email(Outgoing):
    notification = models.OneToOneField(Notification, models.CASCADE, related_name="email")
