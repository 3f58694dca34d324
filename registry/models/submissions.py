from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that was sent lately. Backups leave these out."""

    key = models.CharField(primary_key=True, max_length=64, help_text="A keyed hash of what was sent.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    answer = models.TextField(blank=True, help_text="Encrypted. Empty while the first request is under way.")
