from datetime import timedelta

from django.db import models
from django.utils import timezone

from registry.models.fields import ExactJSONField
from registry.models.users import ApiToken
from registry.models.versions import Version
from rolecall.gateway import report

SILENCE = timedelta(seconds=6 * report.SECONDS)


class Gateway(models.Model):
    """One start of a gateway, as it last described itself."""

    token = models.ForeignKey(ApiToken, models.PROTECT, related_name="+")
    key = models.CharField(max_length=32)
    name = models.CharField(max_length=100)
    has_stopped = models.BooleanField(default=False)
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "key"], name="one_gateway_per_key")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_silent(self) -> bool:
        return self.seen_at < timezone.now() - SILENCE


class Traffic(models.Model):
    """What one gateway has counted for one version under one label."""

    gateway = models.ForeignKey(Gateway, models.CASCADE, related_name="traffic")
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    label = models.SlugField(max_length=50)
    state = models.CharField(max_length=20)
    counts = ExactJSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["gateway", "version", "label"], name="one_traffic_row")
        ]
