from django.db import models
from django.utils import timezone

from registry.models.changes import Change
from registry.models.fields import ExactJSONField
from registry.models.immutable import Immutable
from registry.models.templates import Template
from registry.models.users import ApiToken, User


class AuditEntry(Immutable):
    """Who did what. Database triggers refuse to update or delete one."""

    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", help_text="Empty for the site."
    )
    token = models.ForeignKey(ApiToken, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=50, db_index=True, help_text="Such as change.approved.")
    summary = models.TextField(help_text="Plain text that follows the actor's name.")
    template = models.ForeignKey(Template, models.PROTECT, null=True, related_name="+")
    change = models.ForeignKey(Change, models.PROTECT, null=True, related_name="entries")
    details = ExactJSONField(default=dict)

    def __str__(self) -> str:
        return self.summary
