"""Checks and diffs for the page. Each is done once, and few at a time, so that token views never wait."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from cachetools import LRUCache

import rolecall
from registry.base import render_throttle
from rolecall import Case, Template, limits
from rolecall.checks import Report
from rolecall.comparison import Comparison
from rolecall.errors import RolecallError
from rolecall.render import output_cap

AT_ONCE = 2  # half of the processes that render, as a template that hangs keeps one to itself
KEPT = 128
PROMPTS = 4  # All the probes together may come to this many of the largest token view.

_lock = threading.Lock()
_results: LRUCache[Hashable, Any] = LRUCache(KEPT)
_running: dict[Hashable, Hashable] = {}  # each with the person who asked for it


class BusyError(RolecallError):
    """Ask again shortly. Waiting here would hold one of the threads that serve token views."""


def check(template: Template, cases: Sequence[Case]) -> Report:
    return _once(("check", _key(template), repr(cases)), lambda: rolecall.check(template, cases))


def diff(a: Template, b: Template, cases: Sequence[Case]) -> Comparison:
    return _once(("diff", _key(a), _key(b), repr(cases)), lambda: rolecall.diff(a, b, cases))


def _key(template: Template) -> Hashable:
    """The digest, and the things outside it that rules and diffs read."""
    snapshots = tuple(snapshot.hash for snapshot in template.snapshots.values())
    return template.digest, snapshots, tuple(template.config_stops.items()), repr(template.parsers)


def _too_much() -> str:
    limit = limits.PLAYGROUND
    return (
        f"The template adds over {PROMPTS} times {limit} to the probes ({limit.setting}). "
        "A worker checks it once it is saved."
    )


def _once[Result](key: Hashable, work: Callable[[], Result]) -> Result:
    person = render_throttle.person()
    with _lock:
        result: Result | None = _results.get(key)
        if result is not None:
            return result
        has_one = person is not None and person in _running.values()
        if key in _running or has_one or len(_running) >= AT_ONCE:
            raise BusyError("Other checks are running.")
        _running[key] = person
    try:
        with output_cap.of(PROMPTS * limits.PLAYGROUND.value, _too_much()):
            result = work()
        with _lock:
            _results[key] = result
        return result
    finally:
        with _lock:
            del _running[key]
