from django.db import models
from django.utils import timezone

from registry.models.changes import Change
from registry.models.immutable import Immutable
from registry.models.templates import Template
from registry.models.users import User
from registry.models.versions import Version


class Label(models.Model):
    """A movable name for a version."""

    template = models.ForeignKey(Template, models.PROTECT, related_name="labels")
    name = models.SlugField(max_length=50)
    version = models.ForeignKey(Version, models.PROTECT, related_name="labels")
    sources_hash = models.CharField(max_length=71, db_index=True, default="", help_text="Equal for siblings.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["template", "name"], name="label_name_is_unique")]

    def __str__(self) -> str:
        return self.name


class LabelMove(Immutable):
    """One entry in a label's history. `before` is empty for a new label, and `after` for a removed one."""

    class Kind(models.TextChoices):
        SET = "set"
        RELEASE = "release"
        ROLLBACK = "rollback"

    template = models.ForeignKey(Template, models.PROTECT, related_name="label_moves")
    name = models.SlugField(max_length=50)
    before = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    after = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.SET)
    change = models.ForeignKey(Change, models.PROTECT, null=True, related_name="moves")
    reason = models.TextField(blank=True, help_text="Why it was rolled back.")
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
