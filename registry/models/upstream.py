from django.db import models
from django.utils import timezone

from registry.models.changes import Change
from registry.models.runs import Run
from registry.models.templates import Template


class UpstreamRevision(models.Model):
    """A revision on the hub that a template has dealt with. Without a `change`, it altered nothing."""

    template = models.ForeignKey(Template, models.PROTECT, related_name="upstream_revisions")
    revision = models.CharField(max_length=100)
    digest = models.CharField(max_length=71, default="", help_text="Of the template as the hub has it.")
    runs = models.ManyToManyField(Run, related_name="upstream_revisions", help_text="Those that found it.")
    change = models.OneToOneField(Change, models.PROTECT, null=True, related_name="upstream")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["template", "revision"], name="revision_is_unique")]
