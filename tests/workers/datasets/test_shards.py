"""A dataset run's shards: leases, turns, cancelling and faults."""

import io
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from registry.base import storage
from registry.base.errors import OperationError
from registry.base.leases import LeaseLostError
from registry.datasets.operations import shards
from registry.datasets.queries import dataset_reports
from registry.models import AuditEntry, Run, ShardRun
from registry.runs.operations import runs
from rolecall.runs.datasets import ShardRunner
from tests.workers.datasets.fixtures import BROKEN, ROWS, chat, output_of
from tests.workers.inline import drain, join_waiting, next_message, run_waiting, take_shard, tokenize_waiting
from workers import leases, sweeper, tasks, tokenizing


def fresh(run):
    return Run.objects.get(pk=run.pk)


def let_leases_expire():
    for model in (Run, ShardRun):
        model.objects.exclude(lease=None).update(lease_expires_at=timezone.now())
    sweeper.sweep()


def do(lease):
    leases.hold(lease, tokenizing.tokenize)


def test_the_output_is_in_input_order_whatever_order_the_shards_end_in(dataset, start, smollm):
    run = start(dataset)
    taken = list(iter(lambda: take_shard("worker"), None))
    for lease in reversed(taken):
        assert not shards.joinable().exists()
        do(lease)
    join_waiting()
    table = pq.read_table(io.BytesIO(output_of(run)))
    numbers = [number for number in range(1, ROWS + 1) if number not in BROKEN]
    expected = [smollm.encode(chat(number)).ids for number in numbers]
    assert table["input_ids"].to_pylist() == expected
    assert fresh(run).step == f"60 rows, {sum(map(len, expected)):,} tokens. Cannot be read: 4."
    assert run.dataset_result.output_size == len(output_of(run))


def test_a_run_can_start_before_the_split_and_leaves_only_its_result(unsplit, start, store):
    run = start(unsplit, "jsonl")
    assert take_shard("worker") is None
    run_waiting()
    kept = {run.dataset_result.output_key, *run.shards.values_list("flagged_key", flat=True)} - {""}
    assert set(storage.keys_in(storage.folder_of(run.pk))) == kept
    assert len(output_of(run).splitlines()) == ROWS - len(BROKEN)


@pytest.mark.parametrize(("offset", "count"), [(0, 10), (1, 2), (2, 1), (3, 5), (4, 5)])
def test_listed_rows_are_paged_across_shards(dataset, start, offset, count):
    run = start(dataset, None)
    run_waiting()
    found = dataset_reports.listed(run, "unreadable", offset, count)
    assert tuple(each.row for each in found) == BROKEN[offset : offset + count]


def test_a_comparison_says_how_many_rows_changed(dataset, start, change, version):
    run = start(dataset, None, version=version.children.get(), against=version, change=change)
    run_waiting()
    assert fresh(run).step.startswith("56 of 60 rows changed from v1.")


def test_progress_counts_shards(dataset, start):
    run, count = start(dataset), dataset.shards.count()
    do(take_shard("worker"))
    run = fresh(run)
    assert (run.state, run.step, run.percent) == ("running", f"Tokenized 1 of {count} shards", 95 // count)


def test_runs_take_turns_and_each_keeps_its_runner(dataset, start, monkeypatch):
    first, second = start(dataset), start(dataset)
    runners, run = [], ShardRunner.run
    monkeypatch.setattr(ShardRunner, "run", lambda self, *given: runners.append(self) or run(self, *given))
    tokenize_waiting()
    turns = ShardRun.objects.order_by("taken_at").values_list("run", flat=True)
    assert list(turns) == [first.pk, second.pk] * dataset.shards.count()
    assert len(set(runners)) == 2


def test_a_run_with_slow_shards_does_not_fill_the_workers(dataset, start, committed):
    drain("datasets")
    with committed():
        slow = start(dataset)
    with committed():
        assert shards.claim_in_turn(*next_message("datasets")[1:], "one").run == slow
    with committed():
        quick = start(dataset)
    while quick.shards.exclude(finished_at=None).count() < 3:
        with committed():
            tasks.tokenize_shard(*next_message("datasets")[1:])
    assert slow.shards.filter(attempts=1).count() == 1


def test_a_run_has_one_message_queued_from_its_split_to_its_join(unsplit, start, committed):
    def queued():
        return drain("datasets") + drain("datasets.files")

    queued()
    with committed():
        run = start(unsplit)
    assert queued() == []
    sent = [("split_dataset", unsplit.runs.get(kind="prepare").pk)]
    for task, *arguments in sent:
        with committed():
            getattr(tasks, task)(*arguments)
        sent += queued()
    each_shard = [("tokenize_shard", run.pk, number) for number in range(unsplit.shards.count())]
    assert (sent[1:], fresh(run).state) == ([*each_shard, ("join_shards", run.pk)], "succeeded")


def test_only_a_lost_shard_is_redone_and_its_late_result_is_discarded(dataset, start, store):
    run = start(dataset)
    stale = take_shard("slow")
    tokenize_waiting()
    let_leases_expire()
    successor = take_shard("next")
    before = store.stored
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards.ShardLease, "confirm", lambda _: None)  # It is past its last pulse.
        do(stale)
    assert store.stored == before
    assert run.shards.get(number=0).finished_at is None
    do(successor)
    attempts = list(run.shards.order_by("number").values_list("attempts", flat=True))
    assert attempts == [2] + [1] * (dataset.shards.count() - 1)


def test_a_shard_that_keeps_killing_workers_fails_the_run(dataset, start, author, settings, committed):
    run = start(dataset)
    for _ in range(settings.ROLECALL_MAX_ATTEMPTS):
        assert take_shard("doomed").row.number == 0
        tokenize_waiting()
        let_leases_expire()
    with committed():
        assert take_shard("next") is None
    assert fresh(run).error_code == "worker-lost"
    assert "rows 1 to" in fresh(run).error
    assert not list(storage.keys_in(storage.folder_of(run.pk)))
    again = runs.retry(run, author)
    run_waiting()
    assert again.dataset_result.report["rows"] == ROWS


def test_a_shard_that_is_handed_back_uses_no_attempt(dataset, start):
    start(dataset)
    take_shard("stopping").release()
    part = take_shard("next").row
    assert (part.number, part.attempts) == (0, 1)


def test_a_passing_fault_of_the_storage_costs_one_attempt(dataset, start, monkeypatch):
    run, read = start(dataset), storage.read

    def fail_once(key):
        monkeypatch.setattr(storage, "read", read)
        raise ConnectionError

    monkeypatch.setattr(storage, "read", fail_once)
    run_waiting()
    assert fresh(run).state == "succeeded"
    assert run.shards.get(number=0).attempts == 2


def test_a_lost_join_is_done_again_from_the_finished_shards(dataset, start):
    run = start(dataset)
    tokenize_waiting()
    stale = runs.claim(run.pk)
    assert runs.claim(run.pk) is None
    let_leases_expire()
    run_waiting()
    assert fresh(run).state == "succeeded"
    assert set(run.shards.values_list("attempts", flat=True)) == {1}
    with pytest.raises(LeaseLostError):
        stale.succeed(None)


def test_cancelling_stops_the_workers_and_removes_the_files(dataset, start, store, author, viewer, committed):
    before, run = store.stored, start(dataset)
    do(take_shard("one"))
    held = take_shard("two")
    assert store.stored > before
    with pytest.raises(PermissionDenied):
        runs.cancel(run, viewer)
    with committed():
        runs.cancel(run, author)
        runs.cancel(run, author)
    with pytest.raises(LeaseLostError):
        tokenizing.tokenize(held)
    run_waiting()
    assert (fresh(run).state, store.stored) == ("cancelled", before)
    actions = AuditEntry.objects.filter(action__startswith="run.").order_by("pk")
    assert [entry.action for entry in actions] == ["run.started", "run.cancelled"]


def test_a_finished_run_and_a_check_cannot_be_cancelled(dataset, author, version):
    with pytest.raises(OperationError, match="already finished"):
        runs.cancel(dataset.runs.get(), author)
    with pytest.raises(OperationError, match="Only a dataset run"):
        runs.cancel(version.runs.get(), author)


def test_a_run_that_waits_for_days_sends_one_message(dataset, start, monkeypatch, committed):
    now = timezone.now()
    drain("datasets")
    with committed():
        run = start(dataset)
    for days in range(1, 4):
        monkeypatch.setattr(timezone, "now", lambda days=days: now + timedelta(days=days))
        runs.sweep()
    assert drain("datasets") == [("tokenize_shard", run.pk, 0)]
