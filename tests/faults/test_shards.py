"""Dataset runs on real workers, which share a database, a broker and a storage."""

import json
import os
import signal
from datetime import timedelta

import pytest
from django.utils import timezone

from registry.datasets.operations import datasets, shards
from registry.models import Run
from registry.runs.operations import runs
from rolecall.site import APPS_ROOT
from tests.programs import PLAIN_INSTALL
from tests.sampling import sampled
from tests.site.processes import eventually
from tests.workers.datasets.fixtures import dataset, file_of, output_of, start, store, unsplit  # noqa: F401
from tests.workers.inline import run_waiting
from workers import leases, tokenizing

# ruff: noqa: F811
pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def launch(request, rolecall, store, this_site, tmp_path_factory):
    """Starts a command of the site. The filesystem broker needs a common data folder, and Redis does not."""
    common = {"ROLECALL_HOME": str(tmp_path_factory.mktemp("common"))}
    if getattr(request, "param", "filesystem") == "redis":
        common = {"REDIS_URL": request.getfixturevalue("redis").url}

    def start_command(*words, **settings):
        shared = {
            "DATABASE_URL": this_site["DATABASE_URL"],
            "ROLECALL_HOME": str(tmp_path_factory.mktemp("own")),
            "ROLECALL_STORAGE": json.dumps(store.entry),
            "ROLECALL_LEASE_SECONDS": "8",
            "ROLECALL_SHARD_BYTES": os.environ["ROLECALL_SHARD_BYTES"],
            "ROLECALL_WORKER_SHARDS": "1",
            "ROLECALL_WORKER_THREADS": "1",
            "PYTHONPATH": os.pathsep.join([PLAIN_INSTALL["PYTHONPATH"], str(APPS_ROOT)]),
        }
        return rolecall(*words, **shared | common | settings)

    yield start_command
    store.let_go()


@pytest.fixture
def worker(launch, settings, version):
    """This process's messages go to a broker of its own, so each is lost, and the sweeper sends it again."""
    settings.ROLECALL_LEASE_SECONDS = 0
    Run.objects.filter(kind="check").update(lease_expires_at=timezone.now() + timedelta(days=1))
    Run.objects.filter(kind="prepare", finished_at=None).update(lease_expires_at=timezone.now())
    launch("scheduler")
    return lambda *options: launch("worker", "--json", *options).ready()


@pytest.fixture
def undisturbed(dataset, start):
    run = start(dataset)
    run_waiting()
    return output_of(run)


def ended(run):
    return eventually(Run.objects.filter(pk=run.pk).exclude(finished_at=None).first).state


def holder(run, number):
    return eventually(run.shards.filter(number=number).exclude(lease=None).first).worker


def send(launch, *messages):
    lines = [f"app.send_task('workers.{task}', {given}, queue='{queue}')" for task, given, queue in messages]
    script = "\n".join(["from rolecall.site.celery import app", *lines])
    assert launch("manage", "shell", "-c", script).process.wait() == 0


@pytest.mark.parametrize("launch", sampled(["filesystem", "redis"], 1), indirect=True)
def test_two_workers_share_a_run_and_one_finishes_it(
    launch, undisturbed, dataset, start, store, worker, version
):
    store.hold(*dataset.shards.filter(number__in=[2, 3]).values_list("key", flat=True))
    first, _ = worker(), worker()
    run, check = start(dataset), version.runs.get(kind="check")
    assert holder(run, 2) != holder(run, 3)
    send(launch, *[("tokenize_shard", [run.pk, 2], "datasets")] * 3, ("check_version", [check.pk], "imports"))
    assert ended(check) == "succeeded"  # While every thread for shards is taken.
    first.stop(signal.SIGKILL)
    store.let_go()
    assert ended(run) == "succeeded"
    assert output_of(run) == undisturbed
    assert sum(run.shards.values_list("attempts", flat=True)) == dataset.shards.count() + 1


def test_a_worker_splits_hands_back_on_ctrl_c_and_obeys_a_cancel(unsplit, start, store, worker, author):
    first = worker("--queues", "datasets")
    assert ended(unsplit.runs.get()) == "succeeded"
    before = store.stored
    store.hold(unsplit.shards.get(number=1).key)
    run = start(unsplit)
    holder(run, 1)
    assert first.stop(signal.SIGINT) == 0
    assert run.shards.values_list("lease", "attempts").get(number=1) == (None, 0)
    second = worker("--queues", "datasets")
    holder(run, 1)
    runs.cancel(run, author)
    store.let_go()
    assert ended(start(unsplit, None)) == "succeeded"
    assert not [key for key in store.stored - before if key.startswith(f"runs/{run.pk}/")]
    assert second.errors == ""


def test_runs_that_the_last_release_queued_are_finished(launch, undisturbed, dataset, start, author, worker):
    """It gave them no deadline, and their messages name a task that is gone."""
    named, unsent, begun = start(dataset), start(dataset), start(dataset)
    leases.hold(shards.claim(begun.pk, 0, "old"), tokenizing.tokenize)
    unsplit = start(datasets.upload(file_of(), "Squares", author))
    Run.objects.exclude(kind="check").update(lease_expires_at=None)
    send(launch, ("run_datasets", [named.pk], "datasets"))
    worker("--queues", "datasets")
    for run in (named, unsent, begun, unsplit):
        assert (ended(run), output_of(run)) == ("succeeded", undisturbed)
