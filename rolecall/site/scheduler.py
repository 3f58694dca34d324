"""Periodic jobs, the sweeper among them. They run in the web process, and need no broker or worker."""

import logging
import threading

from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

logger = logging.getLogger(__name__)


def start(stop: threading.Event) -> None:
    for job, seconds in settings.ROLECALL_SCHEDULE.items():
        threading.Thread(target=_repeat, args=(job, seconds, stop), name=job, daemon=True).start()


def _repeat(job: str, seconds: float, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            import_string(job)()
        except Exception:
            logger.exception("%s failed, and will run again in %s seconds", job, seconds)
        finally:
            connection.close()
        stop.wait(seconds)
