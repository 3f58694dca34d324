import threading
from datetime import timedelta

import pytest
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from registry.base import sites, storage
from registry.models import Site, Worker
from registry.runs.operations import workers
from registry.web import readiness
from rolecall.site import services
from tests.site.processes import eventually, free_port


def replace(monkeypatch, name, ask, fresh=0):
    monkeypatch.setitem(readiness.SERVICES, name, readiness.Service(name, ask, fresh))


@pytest.fixture
def ready(transactional_db, author, client, monkeypatch):
    """Waits for an answer with these fields, and gives its status."""
    monkeypatch.setattr(readiness, "_DATABASE_SECONDS", 60)  # A busy machine is no outage.
    for name in readiness.SERVICES:
        replace(monkeypatch, name, readiness.SERVICES[name]._ask)
    sites.report_scheduler()
    workers.report(Worker(name="one"))

    def answers(**fields):
        def matching():
            response = client.get("/readyz", HTTP_HOST="192.0.2.7:8000")
            return fields.items() <= response.json().items() and response.status_code

        return eventually(matching)

    return answers


def test_a_storage_outage_is_reported_and_the_site_stays_ready(ready, settings, tmp_path):
    assert ready(status="ok", database="ok", broker="ok", storage="ok") == 200
    (tmp_path / "file").touch()
    broken = settings.STORAGES["staticfiles"] | {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    settings.STORAGES = settings.STORAGES | {"default": broken | {"OPTIONS": {"location": tmp_path / "file"}}}
    assert ready(status="degraded", storage="down") == 200


def test_another_sites_storage_is_reported_and_logged_once(ready, caplog):
    storage.save(storage.OWNER, b"")
    assert ready(status="degraded", storage="wrong") == ready(storage="wrong") == 200
    assert caplog.text.count("The storage belongs to another site") == 1


def test_a_new_site_is_ready_unless_its_storage_is_anothers(ready, author):
    author.delete()
    assert ready(status="ok", database="new") == 200
    storage.save(storage.OWNER, b"")
    assert ready(status="unavailable", database="new", storage="wrong") == 503


def test_a_silent_scheduler_or_worker_is_reported(ready, signed_in):
    assert ready(status="ok", scheduler="ok", worker="ok") == 200
    assert "No scheduler is up" not in signed_in.get("/runs/workers/").text
    long_ago = timezone.now() - timedelta(hours=1)
    Site.objects.update(scheduler_seen_at=long_ago)
    assert ready(status="degraded", scheduler="down", worker="ok") == 200
    assert "No scheduler is up" in signed_in.get("/runs/workers/").text
    Worker.objects.update(seen_at=long_ago)
    assert ready(worker="down") == 200


def test_a_service_that_has_not_answered_yet_is_not_taken_for_working(ready, monkeypatch):
    let_go = threading.Event()
    replace(monkeypatch, "broker", lambda: (let_go.wait(), "ok")[-1])
    try:
        assert ready(status="degraded", broker="unknown", storage="ok", scheduler="ok", worker="ok") == 200
    finally:
        let_go.set()


def test_a_web_process_warns_of_a_secret_key_that_is_short_or_not_the_others(db, settings, caplog):
    def warnings_with(key):
        settings.SECRET_KEY = key
        caplog.clear()
        sites.compare_secret()
        return caplog.messages

    assert warnings_with("a" * 64) == warnings_with("a" * 64) == []
    other, short = warnings_with("b")
    assert ("had another secret key" in other, "short enough to guess" in short) == (True, True)


def test_a_database_that_lacks_a_migration_is_not_ready(ready, monkeypatch):
    applied = MigrationRecorder.applied_migrations
    monkeypatch.setattr(
        MigrationRecorder, "applied_migrations", lambda self: [m for m in applied(self) if m[0] != "sessions"]
    )
    assert ready(status="unavailable", database="unmigrated") == 503


@pytest.mark.parametrize(("name", "status"), [("database", 503), ("broker", 200)])
def test_a_service_that_hangs_is_down_and_is_asked_once(ready, monkeypatch, name, status):
    let_go, calls = threading.Event(), []
    monkeypatch.setattr(readiness, "_DATABASE_SECONDS", 0.5)
    replace(monkeypatch, name, lambda: (calls.append(1), let_go.wait(), "ok")[-1])
    try:
        assert (
            ready(**{"database": "ok", name: "down"}) == ready(**{"database": "ok", name: "down"}) == status
        )
        assert calls == [1]
    finally:
        let_go.set()
    assert ready(status="ok") == 200


def test_postgres_gets_timeouts_that_its_url_can_change(monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", f"postgres://127.0.0.1:{free_port()}/name?keepalives_idle=60")
    options = services.database(tmp_path)["OPTIONS"]
    assert (options["connect_timeout"], int(options["keepalives_idle"])) == (5, 60)
