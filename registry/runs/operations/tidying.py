"""Removing the files that no row names: those of cancelled, failed and deleted runs, and of dead workers."""

import contextlib
import sqlite3
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from registry.base import site_files, storage
from registry.models import Dataset, DatasetResult, Run, Shard, ShardRun

# An upload is stored before its row exists.
_UPLOAD_TIME = timedelta(days=1)


def tidy_run(run_id: int) -> None:
    """Does nothing while the run lasts, since a worker may be about to name any of its files."""
    run = Run.objects.filter(pk=run_id).first()
    if run and not run.finished:
        return
    if run and run.state != Run.State.SUCCEEDED:
        ShardRun.objects.filter(run=run).delete()
    folder = storage.folder_of(run_id)
    kept = {
        *Shard.objects.filter(dataset__runs=run_id).values_list("key", flat=True),
        *ShardRun.objects.filter(run=run_id).values_list("flagged_key", flat=True),
        *DatasetResult.objects.filter(run=run_id).values_list("output_key", flat=True),
    }
    found = set(storage.keys_in(folder))
    site_files.remove(found - kept)
    if not found & kept:
        site_files.remove([folder])


def sweep() -> None:
    for run_id in storage.run_ids():
        tidy_run(run_id)
    named = set(Dataset.objects.filter(deleted_at=None).values_list("key", flat=True))
    old = timezone.now() - _UPLOAD_TIME
    unnamed = set(storage.keys_in(storage.UPLOADS)) - named
    deleted = set(Dataset.objects.exclude(deleted_at=None).values_list("key", flat=True))
    site_files.remove(key for key in unnamed if key in deleted or storage.modified_at(key) < old)
    empty_scratch()
    empty_log()


def empty_log() -> None:
    """SQLite's write-ahead log keeps what was deleted. A long reader leaves it to the next sweep.

    Writers wait while this does, so it has a connection of its own that gives up soon.
    """
    if connection.vendor == "sqlite":
        with contextlib.closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0.5)) as own:
            own.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def empty_scratch() -> None:
    """A site that is killed during an upload leaves its temporary file."""
    old = timezone.now() - _UPLOAD_TIME
    for path in Path(settings.FILE_UPLOAD_TEMP_DIR).glob("*.upload*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < old.timestamp():
                path.unlink()
