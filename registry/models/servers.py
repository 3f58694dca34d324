from django.db import models
from django.urls import reverse
from django.utils import timezone

from registry.models.fields import ExactJSONField
from registry.models.runs import Run
from registry.models.templates import Template
from registry.models.versions import Version


class Server(models.Model):
    """An inference server that should serve whatever version a label points at."""

    name = models.SlugField(max_length=100, unique=True)
    template = models.ForeignKey(Template, models.PROTECT, related_name="servers")
    label = models.SlugField(max_length=50)
    url = models.TextField()
    model = models.TextField(blank=True, help_text="What the server calls the model.")
    api_key = models.TextField(blank=True)
    allow_private = models.BooleanField(default=False)
    has_matched = models.BooleanField(default=False, help_text="Since the admins were last told otherwise.")
    due_at = models.DateTimeField(null=True, help_text="When it is verified again without being asked.")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("registry:server", args=[self.pk])

    @property
    def has_api_key(self) -> bool:
        return bool(self.api_key)


class Verification(models.Model):
    """One run's look at a server. Each has its own row, so a late result replaces no other."""

    class Outcome(models.TextChoices):
        MATCHES = "matches"
        NO_DIFFERENCE = "no-difference-found"
        OLDER = "older"
        DIFFERS = "differs"
        UNREACHABLE = "unreachable"
        NEEDS_KEY = "needs-key"

    server = models.ForeignKey(
        Server,
        models.CASCADE,
        null=True,
        related_name="verifications",
        help_text="Empty once the server has another template, label, URL or model.",
    )
    run = models.OneToOneField(Run, models.PROTECT, related_name="verification")
    version = models.ForeignKey(Version, models.PROTECT, related_name="+", help_text="The label's, then.")
    outcome = models.CharField(max_length=20, choices=Outcome, blank=True)
    matched = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    resembles = models.ForeignKey(
        Version,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="An earlier version that the server may be on, as no difference from it was found.",
    )
    summary = models.TextField(blank=True, help_text="The outcome in a sentence, or the server's error.")
    result = ExactJSONField(null=True, help_text="What `rolecall verify --json` gives for `version`.")

    @property
    def state(self) -> str:
        """The outcome, or why there is none."""
        return self.outcome or ("failed" if self.run.finished else "checking")
