"""Uploaded datasets and the runs over them. Each `key` names a file in Django's default storage."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from registry.models.fields import ExactJSONField
from registry.models.runs import Run
from registry.models.users import User


class Dataset(models.Model):
    """A run splits it into shards once, and every dataset run shares them."""

    name = models.CharField(max_length=200)
    file_name = models.TextField()
    key = models.TextField()
    size = models.PositiveBigIntegerField()
    format = models.CharField(max_length=20)
    shape = models.CharField(max_length=40)
    method = models.CharField(max_length=10, default="sft", help_text="The training method that suits it.")
    preview = ExactJSONField(default=list, help_text="Its first rows, each with a number, body and error.")
    ignored = ExactJSONField(default=list, help_text="The columns that its shape does not read.")
    rows = models.PositiveBigIntegerField(null=True, help_text="Empty until it has been split.")
    author = models.ForeignKey(User, models.PROTECT, related_name="datasets")
    created_at = models.DateTimeField(default=timezone.now)
    deleted_at = models.DateTimeField(null=True, help_text="Its files are gone, and its runs' counts stay.")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("registry:dataset", args=[self.pk])


class Shard(models.Model):
    """The rows numbered from `first` to `last`."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="shards")
    number = models.PositiveIntegerField()
    key = models.TextField()
    rows = models.PositiveIntegerField()
    first = models.PositiveBigIntegerField()
    last = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="shard_number_is_unique")]


class ShardRun(models.Model):
    """One shard's part in a dataset run. It is leased to one worker at a time, and written once."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="shards")
    shard = models.ForeignKey(
        Shard, models.SET_NULL, null=True, related_name="runs", help_text="Empty once the shape has changed."
    )
    number = models.PositiveIntegerField(default=0)
    attempts = models.PositiveIntegerField(default=0)
    lease = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(null=True, db_index=True)
    taken_at = models.DateTimeField(null=True)
    worker = models.TextField(blank=True)
    report = ExactJSONField(null=True)
    listed = ExactJSONField(default=dict, help_text="How many rows `flagged_key` lists under each key.")
    output_key = models.TextField(blank=True)
    flagged_key = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="shard_runs_once")]


class DatasetResult(models.Model):
    """All the shards of a run, joined."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="dataset_result")
    report = ExactJSONField()
    output_key = models.TextField(blank=True)
    output_size = models.PositiveBigIntegerField(default=0)
    output_expired_at = models.DateTimeField(null=True, help_text="Its output is gone, and its report stays.")
