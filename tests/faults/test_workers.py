"""Workers that are killed or frozen, and messages that come twice."""

import os
import signal

import pytest
import redis
from celery import Celery

from rolecall.site.environment import QUEUES
from tests.faults.every_run import KINDS, EveryRun
from tests.faults.sites import frozen
from tests.sampling import sampled
from tests.site.processes import PATIENCE, eventually

_TASKS = {
    "import": ("import_model", "imports"),
    "check": ("check_version", "imports"),
    "upstream": ("check_upstream", "imports"),
    "verify": ("verify_server", "default.servers"),
    "prepare": ("split_dataset", "datasets.files"),
    "dataset": ("join_shards", "datasets.files"),
    "model": ("evaluate_model", "models"),
    "generate": ("generate_reply", "models"),
}
_POOLS = {
    "imports": "imports",
    "default": "outbox",
    "default.servers": "servers",
    "datasets": "shards",
    "datasets.files": "files",
    "models": "served",
}


def deliver_again(site, work):
    """Put every task's message in the broker twice more, and wait until a worker has taken them."""
    url, options = site.redis.url, {"global_keyprefix": "rolecall:"}
    messages = [(*_TASKS[kind], work.runs[kind]) for kind in KINDS]
    messages += [
        ("tokenize_shard", "datasets", work.sharded, 2),
        ("deliver_webhook", "default", site.webhook),
    ]
    app = Celery(set_as_current=False)
    with app.connection_for_write(url, transport_options=options) as connection:
        for task, queue, *arguments in 2 * messages:
            app.send_task(f"workers.{task}", arguments, queue=queue, connection=connection)
    with redis.Redis.from_url(url) as broker:
        eventually(lambda: not broker.exists(*(f"rolecall:{queue}" for _, queue, *_ in messages)))


def wait_until_sent(site, delivery):
    eventually(lambda: site.count("delivery", "id = ? AND state = 'sent'", delivery["id"]))


@pytest.mark.parametrize("moment", sampled(["result", "step"], 1))
def test_every_kind_of_run_is_finished_once_after_its_worker_is_killed(site, moment):
    work = EveryRun(site, moment)
    assert site.worker.stop(signal.SIGKILL) == -signal.SIGKILL
    work.let_go()
    site.revive()
    site.settle()

    work.assert_all_done_once()
    assert {kind: site.run(run)["attempts"] for kind, run in work.runs.items()} == dict.fromkeys(KINDS, 2)
    for kind in set(KINDS) - {"generate"}:  # It has no page.
        page = site.page(f"/runs/{work.runs[kind]}/")
        assert "A worker was lost during this run, so it was tried again." in page, kind
    first, second, third, *rest = work.shard_attempts()
    assert (first, second, third, set(rest)) == (1, 1, 2, {1})
    assert "so 1 shard was tried again" in site.page(f"/runs/{work.sharded}/")

    wait_until_sent(site, work.delivery)
    lost, repeated = work.received()
    assert lost.body == repeated.body
    assert "The worker was lost during this attempt." in site.page(f"/webhooks/{site.webhook}/")


def test_a_task_that_is_delivered_again_during_and_after_its_run_does_nothing(site):
    logged = len(site.worker.errors)
    with frozen(site.scheduler.process.pid):  # A hold keeps the leases from being renewed.
        work = EveryRun(site, "step")
        second = site.start("worker", ROLECALL_WORKER_SHARDS="2").ready()  # The first has no free thread.
        deliver_again(site, work)
        work.let_go()
        site.settle()
    assert second.stop(signal.SIGINT) == 0
    wait_until_sent(site, work.delivery)
    finished = [site.run(run) for run in work.runs.values()]
    deliver_again(site, work)
    site.start_import()
    site.settle()

    assert [site.run(run) for run in work.runs.values()] == finished
    assert {run["attempts"] for run in finished} == set(work.shard_attempts()) == {1}
    assert len(work.received()) == 1
    assert "worker was lost" not in site.page(f"/runs/{work.runs['import']}/")
    assert " ERROR " not in site.worker.errors[logged:] + second.errors


def test_a_frozen_worker_that_wakes_after_its_successor_writes_nothing(site):
    work = EveryRun(site, "step")
    with frozen(site.worker.process.pid):
        work.let_go()
        successor = site.start("worker").ready()
        eventually(lambda: all(site.run(run)["finished_at"] for run in work.runs.values()))
        finished = [site.run(run) for run in work.runs.values()]
        assert successor.stop(signal.SIGINT) == 0
    assert successor.started == {"event": "working", "broker": "redis", "queues": [*QUEUES]}
    site.settle()
    wait_until_sent(site, work.delivery)
    assert [site.run(run) for run in work.runs.values()] == finished
    work.assert_all_done_once()


def test_celery_inspect_lists_each_unit_of_work_under_its_pool(site):
    with frozen(site.scheduler.process.pid):  # A hold keeps the leases from being renewed.
        work = EveryRun(site, "step")
        nodes = [f"{pool}@{site.run(work.runs['import'])['worker']}" for pool in _POOLS.values()]
        options = ["--timeout", str(PATIENCE), "--destination", ",".join(nodes)]
        inspect = site.start("manage", "celery", "inspect", "active", *options).ready()
        work.let_go()
        site.settle()
    wait_until_sent(site, work.delivery)
    found = [
        (node.partition("@")[0], task["name"], task["args"])
        for node, tasks in inspect.started.items()
        for task in tasks
    ]
    expected = [
        (_POOLS[queue], f"workers.{task}", [work.runs[kind]]) for kind, (task, queue) in _TASKS.items()
    ]
    expected += [("shards", "workers.tokenize_shard", [work.sharded, 2])]
    assert sorted(found) == sorted([*expected, ("outbox", "workers.deliver_webhook", [site.webhook])])


def test_serve_replaces_a_killed_worker(serve, hub):
    hub.open.clear()
    site = serve(ROLECALL_LEASE_SECONDS="8")
    eventually(lambda: hub.asked)
    os.kill(site.started["worker_pid"], signal.SIGKILL)
    hub.open.set()
    assert [(run["state"], run["attempts"]) for run in site.finished_runs()] == [("succeeded", 2)]
