"""A change, and what it holds beside its versions."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from registry.models.cases import Case
from registry.models.fields import ExactJSONField
from registry.models.templates import Template
from registry.models.users import User
from registry.models.versions import Version


class Batch(models.Model):
    """Changes that make one edit to several siblings."""

    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Batch {self.pk}"


class Change(models.Model):
    """A proposal to point a label at `head`, in place of `base`."""

    class State(models.TextChoices):
        OPEN = "open"
        RELEASED = "released"
        CLOSED = "closed"

    template = models.ForeignKey(Template, models.PROTECT, related_name="changes")
    label = models.SlugField(max_length=50)
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    author = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="changes", help_text="Empty when it came from upstream."
    )
    state = models.CharField(max_length=20, choices=State, default=State.OPEN)
    batch = models.ForeignKey(Batch, models.PROTECT, null=True, related_name="changes")

    base = models.ForeignKey(Version, models.PROTECT, related_name="+")
    head = models.ForeignKey(Version, models.PROTECT, related_name="+")
    versions = models.ManyToManyField(Version, related_name="changes", help_text="Each head that it has had.")
    writers = models.ManyToManyField(User, related_name="+", help_text="Those who cannot approve it.")
    requested = models.ManyToManyField(User, related_name="+", help_text="Those asked to review it.")
    round = models.PositiveIntegerField(default=1, help_text="Goes up with all that voids an approval.")

    released_alone = models.BooleanField(default=False, help_text="Nobody else could have approved it.")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    ended_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["state", "-updated_at"], name="change_by_state")]

    def __str__(self) -> str:
        return f"#{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("registry:change", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN


class Waiver(models.Model):
    """A recorded reason to accept a finding, which is named by its key."""

    change = models.ForeignKey(Change, models.PROTECT, related_name="waivers")
    rule = models.CharField(max_length=100)
    subject = ExactJSONField(default=str)
    reason = models.TextField()
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def key(self) -> tuple[str, str]:
        return self.rule, self.subject


class Repin(models.Model):
    """The IDs that a change's head gives a pinned case. They become its pin at the release."""

    change = models.ForeignKey(Change, models.PROTECT, related_name="repins")
    case = models.ForeignKey(Case, models.CASCADE, related_name="repins")
    ids = ExactJSONField(default=list)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["change", "case"], name="repin_is_unique")]
