import uuid

from django.db import models


class Site(models.Model):
    """The one row about this database itself. Backups leave it out, so a restored site is another site."""

    key = models.UUIDField(default=uuid.uuid4, help_text="Its mark in the storage.")
    restored_from = models.CharField(max_length=32, blank=True, help_text="The mark of its backup's site.")
    secret_mark = models.CharField(
        max_length=64, blank=True, help_text="Tells the secret key of the web process that started last."
    )
    scheduler_seen_at = models.DateTimeField(null=True)
