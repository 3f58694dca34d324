"""Whether this web process can serve. The database decides that, since bundles need no broker or storage."""

import concurrent.futures
import contextlib
import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from registry.base import site_files
from registry.models import User
from registry.runs.queries import worker_status
from rolecall.site import schema
from rolecall.site.celery import app

logger = logging.getLogger(__name__)

_DATABASE_SECONDS = 3.0
# Load balancers often allow a check one second, and no other service may use that up.
_OTHER_SECONDS = 0.25


class Service:
    """It is asked in a thread of its own, and not again for `fresh` seconds, however many visitors come."""

    def __init__(self, name: str, ask: Callable[[], str], fresh: float) -> None:
        self._name, self._ask, self._fresh = name, ask, fresh
        self._thread = concurrent.futures.ThreadPoolExecutor(1, f"ready-{name}")
        self._lock = threading.Lock()
        self._asking: concurrent.futures.Future[None] | None = None
        self._asked_at, self.last = 0.0, "unknown"

    def refresh(self) -> None:
        with self._lock:
            if not self._asking or (self._asking.done() and self._age() >= self._fresh):
                self._asked_at, self._asking = time.monotonic(), self._thread.submit(self._learn)

    def state(self, patience: float) -> str:
        """While an answer is due, the last one stands. One that is overdue counts as "down"."""
        assert self._asking
        late = concurrent.futures.wait([self._asking], max(patience - self._age(), 0)).not_done
        return "down" if late and self._age() >= _DATABASE_SECONDS else self.last

    def _age(self) -> float:
        return time.monotonic() - self._asked_at

    def _learn(self) -> None:
        before = self.last
        try:
            self.last = self._ask()
        except Exception as error:  # Each service has errors of its own.
            self.last = "down"
            if before != "down":
                logger.warning("The %s is down: %s", self._name, error)
        finally:
            connection.close()
        if before == "down" != self.last:
            logger.info("The %s answers again", self._name)


def _database() -> str:
    if not schema.is_current():
        return "unmigrated"
    return "ok" if User.objects.exists() else "new"


def _broker() -> str:
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
    return "ok"


def _storage() -> str:
    """It lists a folder first: asked about one file, S3 answers alike when the bucket is missing."""
    with contextlib.suppress(Error):
        if fault := site_files.fault():
            if SERVICES["storage"].last != "wrong":
                logger.warning("%s", fault)
            return "wrong"
    return "ok"


def _seen(is_up: Callable[[], object]) -> str:
    try:
        return "ok" if is_up() else "down"
    except Error:
        return "unknown"


SERVICES = {
    "database": Service("database", _database, fresh=1),
    "broker": Service("broker", _broker, fresh=2),
    "storage": Service("storage", _storage, fresh=5),
    "scheduler": Service("scheduler", partial(_seen, worker_status.scheduler_is_up), fresh=2),
    "worker": Service("worker", partial(_seen, worker_status.up), fresh=2),
}


@login_not_required
@never_cache
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    """The web process answers. Bundles outlive a broker outage, so the broker is not asked."""
    return JsonResponse({"status": "ok"})


def refresh() -> None:
    """Also as the process starts, so that its log names a wrong setting before anybody asks."""
    for service in SERVICES.values():
        service.refresh()


@login_not_required
@never_cache
@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    refresh()
    states = {
        name: service.state(_DATABASE_SECONDS if name == "database" else _OTHER_SECONDS)
        for name, service in SERVICES.items()
    }
    status = _status(states)
    return JsonResponse({"status": status, **states}, status=503 if status == "unavailable" else 200)


def _status(states: dict[str, str]) -> str:
    """A new database beside another site's storage is a wrong database, which would refuse every token."""
    is_new_site = states["database"] == "new" and states["storage"] not in ("wrong", "unknown")
    if not (states["database"] == "ok" or is_new_site):
        return "unavailable"
    return "ok" if set(states.values()) <= {"ok", "new"} else "degraded"
