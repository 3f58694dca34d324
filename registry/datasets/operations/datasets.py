"""Uploading a dataset, splitting it into shards, and deleting it."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any, BinaryIO, cast

from django.apps import apps
from django.core.files import File
from django.db import transaction
from django.utils import timezone

from registry.activity.operations import audit
from registry.base import locks, permissions, site_files, storage, validation
from registry.base.errors import OperationError
from registry.datasets.operations import erasure
from registry.datasets.queries import dataset_rows
from registry.models import Dataset, Run, Shard, User
from registry.runs.operations import runs, tidying
from registry.runs.operations.runs import Lease
from rolecall import limits
from rolecall.io.wording import counted
from rolecall.runs.rows import SHAPES, DatasetFile, Shape, open_dataset

NAME_LIMIT = 200


def upload(file: File[Any], name: str, author: User, shape: str | None = None) -> Dataset:
    """Only the file's start is read here. A run splits it. With no name, it takes the file's."""
    permissions.require_author(author)
    limits.DATASET.check(file.size)
    file_name = validation.storable(PurePosixPath(file.name or "dataset").name)
    name = " ".join(validation.line(name, "The name", NAME_LIMIT).split()) or file_name[:NAME_LIMIT]
    found = _detected(cast(BinaryIO, file.file), file_name, shape)
    dataset = Dataset(name=name, file_name=file_name, size=file.size, author=author, **found)
    dataset.key = site_files.save(storage.UPLOADS, cast(BinaryIO, file))
    with transaction.atomic():
        dataset.save()
        _record(author, "dataset.uploaded", f"uploaded the dataset {name}", dataset)
        _start_split(dataset, author)
    return dataset


def reshape(dataset: Dataset, shape: str, author: User) -> Dataset:
    """Read its rows as another shape. Finished runs keep their counts and outputs."""
    permissions.require_author(author)
    _require_kept(dataset)
    with storage.opened(dataset.key) as file:
        found = _detected(file, dataset.file_name, shape)
    with transaction.atomic():
        _lock(dataset)
        if dataset.shape == shape:
            return dataset
        if dataset.runs.filter(finished_at=None).exclude(kind=Run.Kind.PREPARE).exists():
            raise OperationError(
                "A run is using this dataset. Wait for it or cancel it, then change the shape."
            )
        _forget_shards(dataset)
        Dataset.objects.filter(pk=dataset.pk).update(**found, rows=None)
        dataset.refresh_from_db()
        _record(author, "dataset.reshaped", f"set the shape of the dataset {dataset} to {shape}", dataset)
        _start_split(dataset, author)
    return dataset


@transaction.atomic
def delete(dataset: Dataset, author: User) -> None:
    """Cancels its runs, and removes every copy of its rows. Finished runs keep their counts."""
    permissions.require_author(author)
    _lock(dataset)
    _forget_shards(dataset)
    erasure.erase(apps, [dataset.pk])
    Dataset.objects.filter(pk=dataset.pk).update(deleted_at=timezone.now())
    dataset.refresh_from_db()
    _record(author, "dataset.deleted", f"deleted the dataset {dataset}", dataset)
    transaction.on_commit(lambda: site_files.remove([dataset.key]), robust=True)
    transaction.on_commit(tidying.empty_log, robust=True)


def require_usable(dataset: Dataset) -> None:
    """Call it in the transaction that starts a run, which then cannot cross a deletion."""
    with transaction.atomic():
        _lock(dataset)
    if dataset.rows is None and (fault := split_fault(dataset)):
        raise OperationError(fault)


def split_fault(dataset: Dataset) -> str:
    """Why the dataset has no shards and will get none. Empty while it is being split, and after."""
    split = dataset.runs.filter(kind=Run.Kind.PREPARE).latest("pk")
    if split.state == Run.State.CANCELLED:
        return f"Splitting {dataset} into shards was cancelled. Try that run again first."
    if split.state == Run.State.FAILED:
        return f"{dataset} could not be split into shards. {split.error}"
    return ""


@transaction.atomic
def finish_split(lease: Lease, dataset: Dataset, found: DatasetFile, shards: Sequence[Shard]) -> None:
    rows = sum(shard.rows for shard in shards)
    Dataset.objects.filter(pk=dataset.pk).update(**_facts(found), rows=rows)
    lease.succeed(None, f"{counted(rows, 'row')} in {counted(len(shards), 'shard')}")
    Shard.objects.bulk_create(shards)


def _detected(file: BinaryIO, name: str, shape: str | None) -> dict[str, Any]:
    if shape is not None and shape not in SHAPES:
        raise OperationError(
            f"There is no shape {shape!r:.50}. The shape must be one of {', '.join(SHAPES)}."
        )
    file.seek(0)
    return _facts(open_dataset(file, name, cast(Shape | None, shape), untrusted=True))


def _facts(found: DatasetFile) -> dict[str, Any]:
    preview = [each.row._asdict() | dataset_rows.judgement(each) for each in found.judged]
    about = {"format": found.format, "shape": found.shape, "method": found.method}
    return about | {"preview": preview, "ignored": list(found.ignored)}


def _start_split(dataset: Dataset, author: User) -> None:
    runs.start(Run.Kind.PREPARE, dataset.name, {}, author, dataset=dataset)


def _forget_shards(dataset: Dataset) -> None:
    runs.stop(dataset.runs.all())
    dataset.shards.all().delete()
    for run in dataset.runs.only("pk", "dataset"):
        runs.tidy_on_commit(run)


def _lock(dataset: Dataset) -> None:
    dataset.refresh_from_db(from_queryset=locks.held(Dataset.objects.all()))
    _require_kept(dataset)


def _require_kept(dataset: Dataset) -> None:
    if dataset.deleted_at:
        raise OperationError(f"The dataset {dataset} was deleted.")


def _record(author: User, action: str, summary: str, dataset: Dataset) -> None:
    audit.record(author, action, summary, dataset=dataset.pk, file=dataset.file_name, shape=dataset.shape)
