"""Uploading, splitting, reshaping and deleting."""

import json
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from registry.base import site_files, storage
from registry.base.errors import OperationError
from registry.datasets.operations import datasets, shards
from registry.datasets.queries import dataset_reports, dataset_rows
from registry.models import AuditEntry, DatasetResult, Run
from registry.runs.operations import runs, tidying
from rolecall import RolecallError
from rolecall.errors import FieldError, LimitError
from rolecall.site import services
from tests.workers.datasets.fixtures import BROKEN, ROWS, chat, file_of, output_of
from tests.workers.inline import run_waiting


def test_an_upload_is_detected_stored_and_split(dataset):
    assert (dataset.format, dataset.rows, dataset.file_name) == ("jsonl", ROWS, "chats.jsonl")
    assert storage.read(dataset.key) == file_of().read()
    assert dataset.preview[0]["body"]["messages"] == chat(1)
    assert dataset.runs.get().step == f"{ROWS} rows in {dataset.shards.count()} shards"
    assert AuditEntry.objects.filter(action="dataset.uploaded").count() == 1


def test_a_refused_upload_stores_nothing(store, author, viewer, monkeypatch):
    with pytest.raises(PermissionDenied):
        datasets.upload(file_of(), "", viewer)
    with pytest.raises(RolecallError):
        datasets.upload(SimpleUploadedFile("empty.jsonl", b""), "", author)
    with pytest.raises(OperationError, match="shape must be"):
        datasets.upload(file_of(), "", author, "round")
    monkeypatch.setenv("ROLECALL_MAX_DATASET_BYTES", "100")
    with pytest.raises(LimitError, match="ROLECALL_MAX_DATASET_BYTES"):
        datasets.upload(file_of(), "", author)
    assert not store.stored
    assert not Run.objects.exists()


def test_rows_are_read_back_by_number(dataset):
    found = {
        number: each.row for number, each in dataset_rows.rows(dataset, [0, *range(1, ROWS + 1), 999]).items()
    }
    assert list(found) == list(range(1, ROWS + 1))
    assert tuple(number for number, row in found.items() if row.error) == BROKEN
    assert dataset_rows.rows(dataset, [41])[41].row.body["messages"] == chat(41)


def test_a_sample_follows_its_seed_and_can_reach_every_row(dataset):
    first, again, other = (dataset_rows.sample(dataset, 10, seed) for seed in (1, 1, 2))
    assert first == again != other
    assert len({row.number for row in first}) == 10
    assert [row.number for row in dataset_rows.sample(dataset, 1000, 0)] == list(range(1, ROWS + 1))


def test_a_new_shape_splits_again_and_keeps_finished_runs(store, author, start, committed):
    row = json.dumps({"messages": chat(1), "prompt": "Hello", "completion": "there"}).encode()
    dataset = datasets.upload(SimpleUploadedFile("both.jsonl", row), "", author, "messages")
    run = start(dataset)
    with pytest.raises(OperationError, match="A run is using"):
        datasets.reshape(dataset, "prompt_completion", author)
    run_waiting()
    output, old = output_of(run), dataset.shards.get().key
    with committed():
        datasets.reshape(dataset, "prompt_completion", author)
    run_waiting()
    assert dataset_rows.rows(dataset, [1])[1].row.body["messages"][0]["content"] == "Hello"
    assert dataset.ignored == ["messages"]
    assert output_of(run) == output
    assert old not in store.stored


def test_deleting_removes_every_file_and_keeps_the_counts(dataset, start, store, author, viewer, committed):
    done = start(dataset)
    run_waiting()
    waiting = start(dataset)
    with pytest.raises(PermissionDenied):
        datasets.delete(dataset, viewer)
    with committed():
        datasets.delete(dataset, author)
    assert not store.stored
    assert DatasetResult.objects.get(run=done).report["rows"] == ROWS
    assert Run.objects.get(pk=waiting.pk).state == "cancelled"
    assert AuditEntry.objects.filter(action="dataset.deleted").count() == 1
    for refused in (
        lambda: start(dataset),
        lambda: runs.retry(waiting, author),
        lambda: dataset_reports.listed(done, "unreadable", 0, 5),
        lambda: datasets.delete(dataset, author),
    ):
        with pytest.raises(OperationError, match="was deleted"):
            refused()


def test_a_split_that_fails_takes_its_waiting_runs_with_it(unsplit, start, store):
    run = start(unsplit)
    store.delete(unsplit.key)
    run_waiting()
    run.refresh_from_db()
    assert run.state == "failed"
    assert "ROLECALL_STORAGE" in run.error
    with pytest.raises(OperationError, match="could not be split"):
        start(unsplit)


def test_a_cancelled_split_can_be_tried_again(unsplit, start, author):
    split, run = unsplit.runs.get(), start(unsplit)
    runs.cancel(split, author)
    shards.fail_stranded()
    assert "was cancelled" in Run.objects.get(pk=run.pk).error
    runs.retry(split, author)
    again = runs.retry(run, author)
    run_waiting()
    assert again.dataset_result.report["rows"] == ROWS


def test_the_sweep_removes_only_what_dead_workers_left(dataset, start, store, monkeypatch):
    done = start(dataset)
    run_waiting()
    in_progress = storage.save(storage.folder_of(start(dataset).pk), b"about to be named")
    kept = store.stored
    storage.save(storage.folder_of(done.pk), b"left")
    upload = storage.save(storage.UPLOADS, b"its row may yet come")
    tidying.sweep()
    assert store.stored == kept | {upload, in_progress}
    later = timezone.now() + timedelta(days=2)
    monkeypatch.setattr(timezone, "now", lambda: later)
    tidying.sweep()
    assert store.stored == kept


def test_the_default_storage_is_left_empty(settings, tmp_path, author, start, committed):
    settings.STORAGES = settings.STORAGES | {"default": services.storage(tmp_path)}
    dataset = datasets.upload(file_of(), "", author)
    run = start(dataset)
    run_waiting()
    assert output_of(run).startswith(b"PAR1")
    with committed():
        datasets.delete(dataset, author)
    left = {path.name for path in (tmp_path / "files").rglob("*")}
    assert left == {"runs", "uploads", "owner", *site_files.own_marks()}


@pytest.mark.parametrize(
    "text", ["s3://hush", '["hush"]', '{"hush": 1}', '{"BACKEND": 1}', '{"BACKEND": "nowhere.Storage"}']
)
def test_a_malformed_storage_setting_is_refused_and_not_quoted(monkeypatch, settings, tmp_path, text):
    def start():
        settings.STORAGES = settings.STORAGES | {"default": services.storage(tmp_path)}
        apps.get_app_config("registry").ready()

    monkeypatch.setenv("ROLECALL_STORAGE", text)
    with pytest.raises(FieldError, match="ROLECALL_STORAGE") as refusal:
        start()
    assert "hush" not in str(refusal.value)
