"""PostgreSQL goes away, for longer than a lease, under a site whose worker is in the middle of every run."""

import time

import pytest

from registry.runs.operations.queueing import NO_BROKER
from tests.faults.every_run import EveryRun
from tests.faults.sites import BUNDLE, LEASE_SECONDS, frozen
from tests.sampling import sampled
from tests.site.processes import eventually


def assert_refuses_plainly(site):
    page = site.http.get("/runs/")
    assert (page.status_code, page.headers["Retry-After"]) == (503, "5")
    assert "The database does not answer." in page.text
    with site.client(headers=site.bearer) as server:
        answers = [server.get(BUNDLE), server.get("/api/v1/runs"), site.http.post("/api/v1/tokens", json={})]
        assert server.get("/healthz").is_success
    for answer in answers:
        assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5")
        assert answer.json()["error"].keys() == {"code", "message"}
        assert answer.json()["error"]["code"] == "unavailable"


@pytest.mark.parametrize("outage", sampled([("stop", "result"), ("kill", "step")], 1, ids="-".join))
def test_runs_outlast_an_outage_and_use_no_attempt(site, outage):
    ending, moment = outage
    work = EveryRun(site, moment)
    waiting = site.api("GET", f"/runs?dataset={site.upload()}")["items"][0]["id"]
    logged = {command: len(command.errors) for command in (site.web, site.worker)}
    getattr(site.postgres, ending)()
    all_expired = time.monotonic() + LEASE_SECONDS
    site.receiver.closing.set()  # The worker gets its answer, and cannot record it.
    assert_refuses_plainly(site)
    eventually(lambda: time.monotonic() > all_expired)
    with frozen(site.worker.process.pid):  # So that a sweep comes before any renewal.
        site.postgres.start()
        site.holds.let_go()
        wait_for_a_sweep(site, waiting)
    site.settle()

    work.assert_all_done_once()
    assert {site.run(run)["attempts"] for run in work.runs.values()} == set(work.shard_attempts()) == {1}
    eventually(lambda: site.count("delivery", "id = ? AND state = 'sent'", work.delivery["id"]))
    assert len(work.received()) == 1
    for command, start in logged.items():
        assert command.process.poll() is None
        assert " ERROR " not in command.errors[start:]


def wait_for_a_sweep(site, run):
    """One that finds the run's message in the broker clears this step."""
    site.rows("UPDATE registry_run SET lease_expires_at = now(), step = ? WHERE id = ?", NO_BROKER, run)
    eventually(lambda: site.run(run)["step"] == "")


def test_no_process_trips_over_a_connection_from_before_a_restart(site):
    site.postgres.stop()
    site.postgres.start()
    with site.pulling():
        runs = [site.start_import() for _ in range(4)]
        site.settle()
    assert {(site.run(run)["state"], site.run(run)["attempts"]) for run in runs} == {("succeeded", 1)}
