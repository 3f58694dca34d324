"""`rolecall scheduler`: Celery beat, on the jobs of ROLECALL_SCHEDULE. Two schedulers do no harm."""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NoReturn

from celery import beat
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from registry.base import outages
from rolecall.site import schema, stopping
from rolecall.site.celery import app

logger = logging.getLogger(__name__)

_NEVER = datetime.fromtimestamp(0, UTC)


def run(stop: threading.Event, on_ready: Callable[[], None]) -> NoReturn:
    """As a process of its own."""
    if schema.wait(stop):
        start()
        on_ready()
        stop.wait()
    stopping.exit_now()


def start() -> None:
    for job in settings.ROLECALL_SCHEDULE:  # Threads that import the same packages at once can fail.
        import_string(job)
    service = beat.Service(app, scheduler_cls=Scheduler)
    threading.Thread(target=service.start, name="beat", daemon=True).start()


class Scheduler(beat.Scheduler):
    """Runs each job in a thread of this process, where beat's own scheduler would send it to a worker.

    The sweeper is needed most when the broker or the workers are gone, and its messages would pile up then.
    """

    producer: Any = None  # So beat never connects to the broker.

    def setup_schedule(self) -> None:
        self._running: dict[str, threading.Thread] = {}
        self._cut_off: set[str] = set()
        for job, seconds in settings.ROLECALL_SCHEDULE.items():
            self.add(name=job, task=job, schedule=seconds, last_run_at=_NEVER)

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        if not (entry.task in self._running and self._running[entry.task].is_alive()):
            thread = threading.Thread(target=self._call, args=[entry.task], name=entry.task, daemon=True)
            self._running[entry.task] = thread
            thread.start()

    def _call(self, job: str) -> None:
        try:
            import_string(job)()
            self._cut_off.discard(job)
        except Exception as error:
            if not outages.is_outage(error):
                logger.exception("%s failed, and will run again", job)
            elif job not in self._cut_off:  # One line for a whole outage.
                self._cut_off.add(job)
                logger.warning("%s cannot use the database, and will keep trying: %s", job, error)
        finally:
            connection.close()
