"""`rolecall worker`: starting its pools, reporting its status, and handing its work back as it stops."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable, Sequence
from typing import NoReturn

from django.conf import settings
from django.db import Error, connection

from registry.base import leases, outages
from registry.runs.operations import workers
from rolecall.render import isolation
from rolecall.site import environment, schema, stopping
from workers import pools, tasks, this_worker  # noqa: F401 - before any thread can import what they use

logger = logging.getLogger(__name__)

_RENDERS_FOR_MODELS = 1
_LAST_REPORT_SECONDS = 1.0
_STOP_SECONDS = 5.0


def work(stop: threading.Event, on_ready: Callable[[], None], queues: Sequence[str]) -> NoReturn:
    """Take tasks until `stop` is set, then hand back the unfinished ones and exit."""
    if not schema.wait(stop):
        stopping.exit_now()
    threads = environment.WORKER_THREADS.number
    isolation.enable(environment.WORKER_SHARDS.number + _RENDERS_FOR_MODELS, reserve=threads)
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Each pool would run Django's checks, which import every page.
    ready = threading.Semaphore(0)
    running = [pools.start(pool, ready.release) for pool in pools.pools_for(queues)]
    reporting = threading.Thread(target=_keep_reporting, args=[queues], name="status", daemon=True)
    reporting.start()
    threading.Thread(target=_announce, args=[ready, len(running), on_ready], daemon=True).start()
    while all(pool.is_alive() for pool in running) and not stop.wait(0.5):
        pass
    logging.disable()
    this_worker.stopping.set()
    leaving = threading.Thread(target=_leave, args=[reporting], daemon=True)
    leaving.start()
    leaving.join(_STOP_SECONDS)  # The database may hang, and then the leases just expire.
    stopping.exit_now(0 if stop.is_set() else 1)


def _announce(ready: threading.Semaphore, count: int, on_ready: Callable[[], None]) -> None:
    for _ in range(count):
        ready.acquire()
    on_ready()


def _keep_reporting(queues: Sequence[str]) -> None:
    worker = this_worker.described(queues)
    while not this_worker.stopping.is_set():
        try:
            with outages.noticed():
                worker.storage_fault = this_worker.storage_fault
                workers.report(worker)
        except Exception as error:
            logger.warning("The worker cannot report its status, and will try again: %s", error)
            connection.close()
        this_worker.stopping.wait(settings.ROLECALL_LEASE_SECONDS / 4)


def _leave(reporting: threading.Thread) -> None:
    with contextlib.suppress(Error), contextlib.closing(connection):
        leases.release_all()
        reporting.join(_LAST_REPORT_SECONDS)
        workers.leave(this_worker.NAME)
