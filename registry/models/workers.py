from django.db import models
from django.utils import timezone

from registry.models.fields import ExactJSONField


class Worker(models.Model):
    """A worker process, as it last described itself."""

    name = models.CharField(max_length=200, unique=True)
    queues = ExactJSONField(default=list)
    device = models.TextField(blank=True, help_text="What it runs weights on. Empty without the gpu extra.")
    aliases = ExactJSONField(default=list, help_text="The names of the weights that it has configured.")
    storage_fault = models.TextField(blank=True, help_text="Why it leaves dataset runs to other workers.")
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    @property
    def has_gpu(self) -> bool:
        return self.device.startswith("cuda")
