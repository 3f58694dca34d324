from django.db import models
from django.utils import timezone

import rolecall
from registry.models.fields import ExactJSONField
from registry.models.templates import Template
from registry.models.users import User
from registry.models.versions import Version


class Case(models.Model):
    """A team's own conversation, saved on a template. A pinned case also fixes its IDs."""

    template = models.ForeignKey(Template, models.PROTECT, related_name="cases")
    name = models.CharField(max_length=100)
    conversation = ExactJSONField(help_text="A request body, with its `now`.")
    ids = ExactJSONField(null=True, help_text="Empty unless it is pinned.")
    pinned_from = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["template", "name"], name="case_name_is_unique")]

    def __str__(self) -> str:
        return self.name

    def to_case(self) -> rolecall.Case:
        return rolecall.Case(self.name, rolecall.Conversation.as_written(self.conversation), self.ids)


class Pin(models.Model):
    """IDs that a version gives a case, and that somebody accepted by pinning them or by a release."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="pins")
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    ids = ExactJSONField(default=list)
    pinned_from = models.ForeignKey(Version, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "version"], name="pin_is_unique")]
