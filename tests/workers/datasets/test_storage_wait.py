"""A storage that does not answer holds a run up, and one that refuses fails it."""

import errno

import pytest
from botocore.exceptions import ClientError
from django.core.files.storage import default_storage

from registry.base import outages
from registry.models import Run
from registry.runs.operations import runs
from tests.workers.datasets.fixtures import output_of
from tests.workers.inline import join_waiting, run_waiting, split_waiting, tokenize_waiting
from workers import leases


@pytest.fixture
def failing(store):
    """Reading fails until `in_pause`, which is called in place of each pause, returns true."""
    fault, usual = {}, default_storage.open

    def read(key):
        if fault:
            raise fault["error"]
        return usual(key)

    def pause(_):
        if fault["in_pause"]():
            fault.clear()

    with pytest.MonkeyPatch.context() as patch:  # Undone while the storage is still this one.
        patch.setattr(default_storage, "open", read)
        patch.setattr(leases, "sleep", pause)
        yield lambda error, in_pause: fault.update(error=error, in_pause=in_pause)


def test_each_step_waits_says_so_and_uses_no_attempt(unsplit, start, failing):
    def steps_during(work):
        def in_pause():
            steps.append(Run.objects.filter(dataset=unsplit, state="running").earliest("pk").step)
            return len(steps) == 5

        steps = []
        failing(ConnectionRefusedError(), in_pause)
        work()
        return steps

    assert steps_during(split_waiting) == [leases.NO_STORAGE] * 5
    run = start(unsplit)
    assert steps_during(tokenize_waiting) == steps_during(join_waiting) == [leases.NO_STORAGE] * 5
    assert set(run.shards.values_list("attempts", flat=True)) == {1}
    assert output_of(run).startswith(b"PAR1")


def test_a_run_that_waits_can_be_cancelled(dataset, start, author, failing):
    run = start(dataset)
    failing(TimeoutError(), lambda: runs.cancel(run, author) and False)
    run_waiting()
    assert Run.objects.get(pk=run.pk).state == "cancelled"


@pytest.mark.parametrize(("error", "waits"), [(ConnectionResetError(), True), (PermissionError(), False)])
def test_a_run_ends_at_a_refusal_or_when_its_wait_is_over(dataset, start, failing, settings, error, waits):
    settings.ROLECALL_STORAGE_WAIT_SECONDS, run, pauses = 0, start(dataset), []
    failing(error, lambda: pauses.append(1))
    run_waiting()
    assert (Run.objects.get(pk=run.pk).error_code, bool(pauses)) == ("storage", waits)


def answered(status):
    return ClientError({"ResponseMetadata": {"HTTPStatusCode": status}}, "GetObject")


@pytest.mark.parametrize(
    ("error", "passes"),
    [
        (answered(503), True),
        (OSError(errno.EHOSTUNREACH, "No route to host"), True),
        (answered(403), False),
        (OSError(errno.ENOSPC, "No space left on device"), False),
    ],
)
def test_an_outage_is_told_from_a_refusal(error, passes):
    assert outages.is_unreachable(error) is passes
