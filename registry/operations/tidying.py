"""Removing the files that no row names: those of cancelled and failed runs, and what dead workers left."""

import contextlib
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from registry import storage
from registry.models import Dataset, DatasetResult, Run, Shard, ShardRun
from registry.operations import site_files

# An upload is stored before its row exists.
_UPLOAD_TIME = timedelta(days=1)


def tidy_run(run_id: int) -> None:
    """Does nothing while the run lasts, since a worker may be about to name any of its files."""
    run = Run.objects.filter(pk=run_id, finished_at__isnull=False).first()
    if run is None:
        return
    if run.state != Run.State.SUCCEEDED:
        ShardRun.objects.filter(run=run).delete()
    folder = storage.folder_of(run_id)
    kept = {
        *Shard.objects.filter(dataset=run.dataset_id).values_list("key", flat=True),
        *ShardRun.objects.filter(run=run).values_list("flagged_key", flat=True),
        *DatasetResult.objects.filter(run=run).values_list("output_key", flat=True),
    }
    found = set(storage.keys_in(folder))
    site_files.remove(found - kept)
    if not found & kept:
        site_files.remove([folder])


def tidy_dataset(dataset: Dataset) -> None:
    for run_id in dataset.runs.values_list("pk", flat=True):
        tidy_run(run_id)


def sweep() -> None:
    for run_id in storage.run_ids():
        tidy_run(run_id)
    named = set(Dataset.objects.filter(deleted_at=None).values_list("key", flat=True))
    old = timezone.now() - _UPLOAD_TIME
    unnamed = set(storage.keys_in(storage.UPLOADS)) - named
    deleted = set(Dataset.objects.exclude(deleted_at=None).values_list("key", flat=True))
    site_files.remove(key for key in unnamed if key in deleted or storage.modified_at(key) < old)
    empty_scratch()


def empty_scratch() -> None:
    """A site that is killed during an upload leaves its temporary file."""
    old = timezone.now() - _UPLOAD_TIME
    for path in Path(settings.FILE_UPLOAD_TEMP_DIR).glob("*.upload*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < old.timestamp():
                path.unlink()
