"""The render throttle, which keeps one person's templates from holding all the render processes.

A request takes one of its person's slots at its first render, and keeps it to its end. A person whose render
is very slow or passes a limit is demoted for a while: their renders run at a low priority, and their requests
are refused at once if no slot is free.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic
from typing import Any

from cachetools import TTLCache

from rolecall.errors import LimitError
from rolecall.render import isolation, output_cap
from rolecall.witnesses.search import search

SLOTS = 2  # Half of the processes that render.
# A request that waits holds a web thread, so only this many may wait behind requests that are slow.
MOST_WAITING = 2
SLOW_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 10
DEMOTED_SECONDS = 60


class ThrottledError(Exception):
    """Not a RolecallError, which a check would record as a fault of the template."""

    def __str__(self) -> str:
        return f"{SLOTS} of your requests are still rendering. Try again in a moment."


@dataclass(eq=False)
class _Request:
    who: Callable[[], Hashable]
    admitted_at: float | None = None


_request: ContextVar[_Request | None] = ContextVar("request", default=None)
_changed = threading.Condition()
# Each person's requests, oldest first. The first SLOTS of them may render, and the others wait.
_queues: defaultdict[Hashable, list[_Request]] = defaultdict(list)
_demoted: TTLCache[Hashable, bool] = TTLCache(10_000, DEMOTED_SECONDS)


@contextmanager
def on_behalf_of(who: Callable[[], Hashable]) -> Iterator[None]:
    """Throttle the renders in this block. `who` is first called at a render, after the request's sign-in."""
    request = _Request(who)
    token = _request.set(request)
    try:
        with isolation.wrapped(_run_throttled):
            yield
    finally:
        _request.reset(token)
        if request.admitted_at is not None:
            _leave(request)


def take_slot() -> None:
    """Outside a request, and in one that has its slot, this does nothing."""
    request = _request.get()
    if request is None or request.admitted_at is not None:
        return
    who = request.who()
    request.who = lambda: who  # Signing out must not move it to another queue.
    with _changed:
        queue = _queues[who]
        queue.append(request)
        deadline = monotonic() + LONGEST_WAIT_SECONDS
        while (place := queue.index(request)) >= SLOTS:
            is_one_too_many = place >= SLOTS + MOST_WAITING and _is_slow(queue[0])
            if who in _demoted or is_one_too_many or monotonic() > deadline:
                _leave(request)
                raise ThrottledError
            _changed.wait(SLOW_SECONDS / 5)
        request.admitted_at = monotonic()


def person() -> Hashable:
    request = _request.get()
    return request and request.who()


def demote() -> None:
    if (who := person()) is not None:
        with _changed:
            _demoted[who] = True


def is_demoted() -> bool:
    who = person()
    with _changed:
        return who in _demoted


def _run_throttled(call: isolation.Call, seconds: float | None) -> Any:
    take_slot()
    # A search for witnesses is hundreds of renders in one call, so it is slow only if it uses up its budget.
    is_search = call[0] is search
    slow_seconds = math.inf if is_search else 2 * SLOW_SECONDS
    try:
        result = isolation.run_in_child(call, seconds, is_demoted(), slow_seconds, on_slow=demote)
    except LimitError, output_cap.ExceededError:
        demote()
        raise
    if is_search and result.ran_out:
        demote()
    return result


def _is_slow(request: _Request) -> bool:
    return request.admitted_at is not None and monotonic() - request.admitted_at > SLOW_SECONDS


def _leave(request: _Request) -> None:
    with _changed:
        queue = _queues[request.who()]
        queue.remove(request)
        if queue:
            _changed.notify_all()
        else:
            del _queues[request.who()]
