"""What people say about a change."""

from django.db import models
from django.utils import timezone

from registry.models.changes import Change
from registry.models.fields import ExactJSONField
from registry.models.immutable import Immutable
from registry.models.users import User
from registry.models.versions import Version


class Review(Immutable):
    """A reviewer's latest one stands. An approval counts only in the `round` that it was given in."""

    class Verdict(models.TextChoices):
        APPROVE = "approve"
        REQUEST_CHANGES = "request-changes"
        DISMISSED = "dismissed"

    change = models.ForeignKey(Change, models.PROTECT, related_name="reviews")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    verdict = models.CharField(max_length=20, choices=Verdict)
    body = models.TextField(blank=True)
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    round = models.PositiveIntegerField()
    dismissed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        # Without it, SQLite looks for a later review among all that the reviewer ever wrote.
        indexes = [models.Index(fields=["change", "reviewer"], name="review_by_reviewer")]


class Thread(models.Model):
    """Comments on a change, on a line of one version's source, or on a token difference."""

    class Kind(models.TextChoices):
        CHANGE = "change"
        LINE = "line"
        DIFFERENCE = "difference"

    change = models.ForeignKey(Change, models.PROTECT, related_name="threads")
    kind = models.CharField(max_length=20, choices=Kind)
    version = models.ForeignKey(Version, models.PROTECT, related_name="+", help_text="The one commented on.")
    on_base = models.BooleanField(default=False, help_text="The line is one that the change removes.")
    source = ExactJSONField(default=str)
    line = models.PositiveIntegerField(null=True)
    difference = models.CharField(max_length=16, blank=True, help_text="The difference's key.")
    quote = ExactJSONField(default=str, help_text="The line, or where the difference is, as it was then.")
    resolved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")


class Comment(models.Model):
    thread = models.ForeignKey(Thread, models.PROTECT, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    body = models.TextField(help_text="Markdown.")
    created_at = models.DateTimeField(default=timezone.now)
    edited_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
