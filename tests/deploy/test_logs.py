"""What each kind of log record may say."""

import io
import json
import logging
import sqlite3
import sys
import threading
import warnings

import pytest
from celery import Celery

from rolecall.site import logs

CANARY = "canary-" + "in-the-input"
ours, theirs = logging.getLogger("workers.test"), logging.getLogger("a_library")


@pytest.fixture
def log():
    """Gives all that was logged so far, in both formats, and the JSON lines as objects."""
    streams = {as_json: io.StringIO() for as_json in (True, False)}
    handlers = [logging.StreamHandler(stream) for stream in streams.values()]
    for handler, as_json in zip(handlers, streams, strict=True):
        handler.setFormatter(logs.Lines(as_json))
        logging.root.addHandler(handler)

    def read():
        assert CANARY not in streams[True].getvalue() + streams[False].getvalue()
        return [json.loads(line) for line in streams[True].getvalue().splitlines()]

    yield read
    for handler in handlers:
        logging.root.removeHandler(handler)


def fail():
    try:
        sqlite3.connect(":memory:").execute(f"SELECT * FROM '{CANARY}'")
    except sqlite3.Error as error:
        raise ValueError(CANARY) from error


def test_an_exception_gives_its_types_codes_and_places_but_not_its_text(log):
    try:
        fail()
    except ValueError as error:
        with logs.about(run=7):
            ours.exception("Run %s failed", 7)
        ours.warning("As an argument: %s, %r", error, FileNotFoundError(2, "No such file", CANARY))
    first, second = log()
    assert first["error"] == "ValueError, from sqlite3.OperationalError (SQLITE_ERROR)"
    assert (first["message"], first["level"], first["run"]) == ("Run 7 failed", "error", 7)
    assert first["traceback"][-1].endswith(" in fail")
    assert second["message"] == f"As an argument: {first['error']}, FileNotFoundError (No such file)"
    assert "run" not in second


def test_a_missed_lookup_is_a_cause_only_where_the_code_says_so(log):
    for cause in (None, KeyError()):
        error = ValueError()
        error.__context__, error.__cause__ = IndexError(), cause
        ours.warning("%s", error)
    assert [line["message"] for line in log()] == ["ValueError", "ValueError, from KeyError"]


def test_a_library_keeps_only_its_own_words_and_numbers(log):
    theirs.warning("Gave up on %s after %d tries", CANARY, 3)
    theirs.warning(f"Gave up on {CANARY}")
    theirs.warning(ValueError(CANARY))
    theirs.warning("The limit is reached")
    filled, joined, raised, plain = (line["message"] for line in log())
    assert (filled, plain) == ("Gave up on [hidden] after 3 tries", "The limit is reached")
    assert joined.startswith("[hidden] from test_logs.")
    assert raised.startswith("[hidden] from test_logs.")


def test_a_failed_celery_task_shows_no_arguments(log):
    @Celery(set_as_current=False).task(shared=False)
    def task(text):
        raise KeyError(text)

    task.apply([CANARY])
    [line] = log()
    assert (line["logger"], line["error"]) == ("celery.app.trace", "KeyError")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        *((f"/{link}/{CANARY}/", f"/{link}/[hidden]/") for link in ("setup", "join", "reset", "shared")),
        (f"redis://:{CANARY}@x@host/0", "redis://[hidden]@host/0"),
        (f"https://host/hook?key={CANARY} failed", "https://host/hook?[hidden] failed"),
        (f"Bearer rc_{'0a' * 24}", "Bearer [hidden]"),
    ],
)
def test_keys_and_passwords_are_masked_in_our_own_messages(log, text, said):
    ours.warning("%s", text)
    assert log()[0]["message"] == said


def test_what_python_would_print_itself_is_logged(log, monkeypatch):
    for module, hook in [(sys, "excepthook"), (threading, "excepthook"), (warnings, "showwarning")]:
        monkeypatch.setattr(module, hook, getattr(module, hook))
    logs.capture()
    thread = threading.Thread(target=fail, name="lane")
    thread.start()
    thread.join()
    warnings.showwarning(UserWarning(CANARY), UserWarning, "library.py", 3)
    assert [line["message"] for line in log()] == ["Uncaught in lane", "UserWarning at library.py:3"]


def test_a_malformed_message_does_not_print_its_arguments():
    record = logging.makeLogRecord({"name": "workers", "msg": "%d", "args": (CANARY,)})
    assert "A malformed message" in logs.Lines(as_json=False).format(record)


def test_the_debug_level_alone_shows_an_exceptions_text(monkeypatch):
    record = logging.makeLogRecord({"name": "workers", "exc_info": (ValueError, ValueError(CANARY), None)})
    for level in ("info", "DEBUG"):
        monkeypatch.setenv("ROLECALL_LOG_LEVEL", level)
        options = logs.django_settings()["formatters"]["lines"]
        assert (CANARY in options.pop("()")(**options).format(record)) == (level == "DEBUG")
