"""The log of every site process: lines of text or of JSON, on standard error."""

import contextlib
import json
import logging
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from rolecall.site import environment, log_text

logger = logging.getLogger(__name__)

_subject: ContextVar[Mapping[str, object] | None] = ContextVar("subject", default=None)


def django_settings() -> dict[str, Any]:
    level = environment.LOG_LEVEL.one_of(environment.LOG_LEVELS).upper()
    as_json = environment.LOG_FORMAT.one_of(environment.LOG_FORMATS) == "json"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"lines": {"()": Lines, "as_json": as_json, "unguarded": level == "DEBUG"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines", "level": level}},
        # Below that, libraries log addresses, statements and task arguments.
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            **{name: {"level": level} for name in log_text.OURS},
            "django": {"handlers": [], "level": "ERROR"},
            "django.request": {"filters": [_has_exception]},  # The request's own line has the status.
            "waitress.queue": {"level": "ERROR"},
        },
    }


@contextlib.contextmanager
def about(**fields: object) -> Iterator[None]:
    """Whatever this thread logs meanwhile has these fields."""
    token = _subject.set(fields)
    try:
        yield
    finally:
        _subject.reset(token)


def capture() -> None:
    """Python would print warnings and uncaught exceptions itself, with all that they quote."""

    def uncaught(kind: Any, error: Any, trace: Any) -> None:
        logger.error("Uncaught in %s", threading.current_thread().name, exc_info=(kind, error, trace))

    def warned(message: Any, category: Any, filename: str, lineno: int, *_: Any, **__: Any) -> None:
        logger.warning("%s at %s:%s", message, filename, lineno)

    sys.excepthook = uncaught
    threading.excepthook = lambda thrown: uncaught(thrown.exc_type, thrown.exc_value, thrown.exc_traceback)
    warnings.showwarning = warned


class Lines(logging.Formatter):
    """A record's own fields come as `extra={"fields": …}`."""

    def __init__(self, as_json: bool, unguarded: bool = False) -> None:
        super().__init__()
        self._as_json, self._unguarded = as_json, unguarded

    def format(self, record: logging.LogRecord) -> str:
        moment = f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(record.created))}.{int(record.msecs):03}Z"
        message = log_text.masked(self._message(record))
        fields = {**(_subject.get() or {}), **getattr(record, "fields", {})}
        failure = self._failure(record)
        if self._as_json:
            head = {"time": moment, "level": record.levelname.lower(), "logger": record.name}
            return json.dumps({**head, "message": message, **fields, **failure}, default=str)
        pairs = "".join(f" {name}={value}" for name, value in fields.items() if value is not None)
        below = [*failure["traceback"], failure["error"]] if failure else []
        return "\n  ".join([f"{moment} {record.levelname} {record.name}: {message}{pairs}", *below])

    def _message(self, record: logging.LogRecord) -> str:
        try:
            return record.getMessage() if self._unguarded else log_text.message(record)
        except TypeError, ValueError, KeyError:  # logging would report this, and print the arguments.
            return f"A malformed message from {record.module}, line {record.lineno}"

    def _failure(self, record: logging.LogRecord) -> dict[str, Any]:
        if not (record.exc_info and (error := record.exc_info[1])):
            return {}
        text = log_text.failure(error) + (f": {error}" if self._unguarded else "")
        return {"error": log_text.masked(text), "traceback": log_text.frames(error)}


def _has_exception(record: logging.LogRecord) -> bool:
    return bool(record.exc_info)
