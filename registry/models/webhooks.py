import uuid
from urllib.parse import urlsplit

from django.db import models
from django.urls import reverse
from django.utils import timezone

from registry.models.fields import ExactJSONField
from registry.models.outgoing import Outgoing
from registry.models.templates import Template


class Webhook(models.Model):
    """An address that is told of events."""

    class Event(models.TextChoices):
        """Each is also the action of its audit entry."""

        OPENED = "change.opened"
        APPROVED = "change.approved"
        RELEASED = "change.released"
        ROLLED_BACK = "label.rolled_back", "Rolled back"

    url = models.TextField()
    events = ExactJSONField(default=list)
    template = models.ForeignKey(
        Template, models.PROTECT, null=True, related_name="+", help_text="Empty for all templates."
    )
    allow_private = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)
    secret = models.CharField(max_length=100, default="")
    old_secret = models.CharField(max_length=100, default="")
    old_secret_expires_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        """Only the host, since a path can hold the receiver's own secret."""
        return urlsplit(self.url).netloc

    def get_absolute_url(self) -> str:
        return reverse("registry:webhook", args=[self.pk])

    @property
    def event_names(self) -> list[str]:
        return [self.Event(event).label.lower() for event in self.events]

    @property
    def old_secret_signs(self) -> bool:
        return self.old_secret_expires_at is not None and self.old_secret_expires_at > timezone.now()


class Delivery(Outgoing):
    """One event for one webhook. Every attempt has the same body and the same `message_id`."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    key = models.UUIDField(default=uuid.uuid4)
    event = models.CharField(max_length=50, default="")
    subject = models.TextField(default="", help_text="What the event is about, in a few words.")
    body = models.TextField(default="")

    @property
    def message_id(self) -> str:
        return f"msg_{self.key.hex}"


class Attempt(models.Model):
    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="attempts")
    started_at = models.DateTimeField()
    milliseconds = models.PositiveIntegerField()
    status = models.PositiveSmallIntegerField(null=True, help_text="Empty when there was no response.")
    excerpt = models.TextField(blank=True, help_text="The start of the response.")
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]

    @property
    def succeeded(self) -> bool:
        return self.status is not None and 200 <= self.status < 300
