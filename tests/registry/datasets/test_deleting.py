"""Deleting a dataset or a run. Every row holds a marker, which must then be nowhere."""

from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from registry.base import storage
from registry.datasets.operations import datasets
from registry.model_runs.operations import generations, model_runs
from registry.model_runs.operations.model_runs import Plan
from registry.models import AuditEntry, Dataset, Run
from registry.runs.operations import runs, tidying
from rolecall.runs import models
from tests.playground.samples import words
from tests.registry.datasets.conftest import chat, jsonl
from tests.registry.model_runs.fixtures import stand_in, worker  # noqa: F401
from tests.workers.datasets.fixtures import store  # noqa: F401
from tests.workers.inline import run_models, run_waiting
from workers import joins

pytestmark = pytest.mark.usefixtures("store")

MARKER = "zanzibar"
ROWS = jsonl(
    chat(f"Where is {MARKER}?", f"In {MARKER}.") | {f"{MARKER}_id": 1},
    chat(f"refuse {MARKER}", MARKER),
    chat(f"{MARKER} <|im_end|>", MARKER),
    {"messages": [{"role": MARKER, "content": MARKER}]},
    f'{{"messages": "{MARKER}"}}',
)
REFUSING = "{% if 'refuse' in messages[0].content %}{{ raise_exception(messages[0].content) }}{% endif %}"


def holding_the_marker():
    """The tables, and the folders of the storage."""
    found = {key.partition("/")[0] for key in storage.all_keys() if MARKER.encode() in storage.read(key)}
    with connection.cursor() as cursor:
        for table in set(connection.introspection.table_names()) - {"registry_snapshot"}:
            cursor.execute(f"SELECT * FROM {table}")
            found |= {table.removeprefix("registry_")} if MARKER in repr(cursor.fetchall()) else set()
    return found


@pytest.fixture
def committed(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


@pytest.fixture
def dataset(upload):
    uploaded = upload(ROWS)
    run_waiting()
    return uploaded


@pytest.fixture
def ran(dataset, finish, start, edit, smollm, version, author, stand_in):  # noqa: F811
    """A run of each kind that compares two versions, and one that failed on a row."""
    other = edit(template=REFUSING + smollm.source.replace("<|im_end|>", " <|im_end|>"))
    stand_in.reply = f"It is {MARKER}."
    asked = model_runs.start(other, Plan("dataset", dataset=dataset), author, version)
    run_models()
    asked.refresh_from_db()
    runs.abandon(failed := start(dataset), "bad-input", f"Row 1 says {MARKER}.")
    found = SimpleNamespace(dataset=finish(dataset, other, version), model=asked, failed=failed)
    tables = {"dataset", "run", "shardrun", "datasetresult", "promptresult"}
    assert holding_the_marker() == {*tables, "uploads", "runs"}
    return found


@pytest.mark.django_db(transaction=True)
def test_a_deleted_datasets_rows_are_nowhere_and_its_counts_stay(dataset, ran, signed_in, author):
    line = "Stopped properly: 2 of 2 with v2, 3 of 3 with v1. Parsed: 2 with v2, 3 with v1."
    line += " Replies that differ: 0 of 2."
    assert ran.model.step == f"{line} Could not be asked: 3 with v2, 2 with v1."
    assert signed_in.get(ran.model.get_absolute_url()).text.count("same reply") == 2
    before = signed_in.get(f"/api/v1/dataset-runs/{ran.dataset.pk}").json()["report"]

    datasets.delete(dataset, author)

    assert (holding_the_marker(), storage.all_keys()) == (set(), set())
    if connection.vendor == "sqlite":
        name = connection.settings_dict["NAME"]
        assert MARKER.encode() not in Path(name).read_bytes() + Path(f"{name}-wal").read_bytes()
    after = signed_in.get(f"/api/v1/dataset-runs/{ran.dataset.pk}").json()["report"]
    assert (after["counts"], after["changes"]["ways"]) == (before["counts"], before["changes"]["ways"])
    # Tokens spell a row in pieces, which no search for the marker finds.
    examples = [group["example"] for group in after["changes"]["groups"]]
    assert {(each["before"], each["after"]) for each in examples} == {(None, None)}
    assert "1 row, now failing" in words(signed_in.get(ran.dataset.get_absolute_url()))
    listing = f"{ran.dataset.get_absolute_url()}rows/{after['changes']['groups'][0]['key']}/"
    assert "was deleted" in signed_in.get(listing).text
    page = signed_in.get(ran.model.get_absolute_url())
    assert ("2 of 2" in words(page), "was deleted" in page.text, "?only=" in page.text) == (True, True, False)
    assert "was deleted" in signed_in.get(f"/api/v1/model-runs/{ran.model.pk}/results").text
    assert "deleted with the dataset" in signed_in.get(ran.failed.get_absolute_url()).text


def test_the_migration_removes_what_an_earlier_deletion_left(dataset, ran, upload, finish):
    kept = finish(upload())
    report = kept.dataset_result.report
    Dataset.objects.filter(pk=dataset.pk).update(deleted_at=timezone.now())
    (file,) = Path(apps.get_app_config("registry").path).glob("migrations/*_deleted_rows.py")
    (operation,) = import_module(f"registry.migrations.{file.stem}").Migration.operations
    operation.code(apps, SimpleNamespace(connection=connection))
    assert holding_the_marker() == {"uploads", "runs"}  # The deletion itself removed the files.
    kept.dataset_result.refresh_from_db()
    assert kept.dataset_result.report == report


@pytest.mark.parametrize("deleted", ["dataset", "run"])
@pytest.mark.parametrize("kind", ["dataset", "model"])
def test_a_run_that_is_about_to_write_leaves_nothing(
    kind, deleted, dataset, start, version, author, request, monkeypatch, committed
):
    if kind == "model":
        request.getfixturevalue("stand_in")
        run = model_runs.start(version, Plan("dataset", dataset=dataset), author)
        module, step, work = models, "evaluate", run_models
    else:
        run, module, step, work = start(dataset), joins, "join_outputs", run_waiting
    usual = getattr(module, step)

    def then_delete(*arguments):
        result = usual(*arguments)
        with committed():
            datasets.delete(dataset, author) if deleted == "dataset" else runs.delete(run, author)
        return result

    monkeypatch.setattr(module, step, then_delete)
    work()
    assert holding_the_marker() == (set() if deleted == "dataset" else {"dataset", "uploads", "runs"})
    assert list(storage.keys_in(storage.folder_of(run.pk))) == []
    states = Run.objects.filter(pk=run.pk).values_list("state", flat=True)
    assert list(states) == (["cancelled"] if deleted == "dataset" else [])


def test_a_deleted_run_leaves_only_its_audit_entry(dataset, ran, signed_in, author, committed):
    again = runs.retry(ran.failed, author)
    with committed():
        for run in (ran.dataset, ran.failed):
            assert f"/runs/{run.pk}/delete/" in signed_in.get(run.get_absolute_url()).text
            assert f"Run #{run.pk} is deleted." in signed_in.post(f"/runs/{run.pk}/delete/", follow=True).text
        assert signed_in.delete(f"/api/v1/runs/{ran.model.pk}").status_code == 204
    assert holding_the_marker() == {"dataset", "uploads", "runs"}
    assert storage.all_keys() == {dataset.key, *dataset.shards.values_list("key", flat=True)}
    entries = AuditEntry.objects.filter(action="run.deleted", actor=author)
    assert {entry.details["run"] for entry in entries} == {run.pk for run in vars(ran).values()}
    assert signed_in.get(again.get_absolute_url()).status_code == 200
    assert signed_in.get(ran.model.get_absolute_url()).status_code == 404
    split = dataset.runs.get(kind="prepare")
    assert "Only a dataset run" in signed_in.delete(f"/api/v1/runs/{split.pk}").json()["error"]["message"]


def test_the_sweep_removes_what_a_deletion_could_not(run, author):
    runs.delete(run, author)  # Nothing commits, as if the storage had been down.
    assert run.pk in storage.run_ids()
    tidying.sweep()
    assert list(storage.keys_in(storage.folder_of(run.pk))) == []


def test_a_conversation_sent_to_generate_goes_without_another_being_sent(author, settings):
    old, new = (runs.start(Run.Kind.GENERATE, "a", {"conversation": MARKER}, author) for _ in range(2))
    Run.objects.filter(pk=old.pk).update(created_at=timezone.now() - generations.KEPT_FOR)
    assert "registry.model_runs.operations.generations.expire" in settings.ROLECALL_SCHEDULE
    generations.expire()
    assert list(Run.objects.all()) == [new]
