"""The backstop for templates from strangers: render in child processes that can be killed."""

import atexit
import contextlib
import gc
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from contextvars import ContextVar
from time import monotonic, thread_time
from typing import Any

from rolecall import limits
from rolecall.errors import LimitError
from rolecall.io.pool import Pool
from rolecall.io.processes import Child, call_of, limit_errors, limit_memory
from rolecall.io.watchdog import GRACE_SECONDS
from rolecall.render import engine

Call = tuple[Any, ...]  # a function and its arguments
Wrapper = Callable[[Call, float | None], Any]

_NICENESS = 19
# Masks and the account of losses are no template's work, and take a while for a very long row.
_LIMITS_BETWEEN_RENDERS = 10
# For a child that hangs without using the CPU, the wall's clock may run to this many times its limit.
# Windows cannot end a process by its CPU time, so that clock is all there is.
_WALL_FACTOR = 1 if sys.platform == "win32" else 20

_lock = threading.Lock()
_processes = 0
_reserve = 0
# The common pool is under False, and the reserved one under True.
_pools: dict[bool, Pool] = {}
_privileged = ContextVar("privileged", default=False)
_wrapper: ContextVar[Wrapper | None] = ContextVar("wrapper", default=None)
_childrens_seconds = ContextVar("childrens_seconds", default=0.0)


def enable(processes: int = 4, reserve: int = 0) -> None:
    """From now on, render in up to this many children. They start when they are first needed.

    `reserve` more are kept for renders inside `reserved`.
    """
    global _processes, _reserve
    _processes, _reserve = processes, reserve


def is_enabled() -> bool:
    return bool(_processes)


@contextlib.contextmanager
def reserved() -> Iterator[None]:
    """This thread's renders do not wait behind those of long work."""
    token = _privileged.set(True)
    try:
        yield
    finally:
        _privileged.reset(token)


@contextlib.contextmanager
def wrapped(wrapper: Wrapper) -> Iterator[None]:
    """This thread's calls go to `wrapper`, which decides when and how to pass each to `run_in_child`."""
    token = _wrapper.set(wrapper)
    try:
        yield
    finally:
        _wrapper.reset(token)


def start() -> None:
    """Start the children now, so that the first render does not wait for them."""
    run(engine.check_syntax, "")


def start_early() -> None:
    """Like `start`, while this process goes on with other work."""
    if _processes:
        _running_pool()


def shutdown() -> None:
    """End the children, and render in this process again."""
    global _processes
    with _lock:
        pools, _processes = list(_pools.values()), 0
        _pools.clear()
    for pool in pools:
        pool.close()


def cpu_time() -> float:
    """A clock of the CPU time that this thread has used, and that children have used for it."""
    return thread_time() + _childrens_seconds.get()


def run[Result](function: Callable[..., Result], *args: Any, seconds: float | None = None) -> Result:
    """The call may use `seconds` of CPU time, or else the limit for a render."""
    if not _processes:
        return function(*args)
    result: Result = (_wrapper.get() or run_in_child)((function, *args), seconds)
    return result


def run_in_child(
    given: Call,
    seconds: float | None,
    is_low_priority: bool = False,
    slow_seconds: float = math.inf,
    on_slow: Callable[[], None] = lambda: None,
) -> Any:
    """`on_slow` is called if the child has not answered after `slow_seconds`."""
    timeout = (seconds or limits.RENDER_TIME.value) + GRACE_SECONDS
    wall = _WALL_FACTOR * timeout
    if is_low_priority:  # Given longer, it would hold its child for as long as others are busy.
        given, wall = (_at_low_priority, *given), timeout
    with _begun(given, timeout) as call:
        first_wait = min(wall, slow_seconds)
        if not call.answers_within(first_wait):
            on_slow()
        return call.result(wall - first_wait)


def run_renders[Result](
    function: Callable[..., Result], *args: Any, pulse: Callable[[], None] = lambda: None
) -> Result:
    """For a call with any number of renders, each of which has the limit to itself.

    `pulse` is called every moment while a child works, and may raise. Inside `wrapped` the whole call
    has one limit, so that it cannot hold a child for longer than the wrapper expects.
    """
    if not _processes or _wrapper.get():
        return run(function, *args)
    between = _LIMITS_BETWEEN_RENDERS * (limits.RENDER_TIME.value + GRACE_SECONDS)
    with _begun((function, *args), between, is_renewed=True) as call:
        result: Result = call.result(_WALL_FACTOR * between, pulse)
    return result


@contextlib.contextmanager
def _begun(given: Call, timeout: float, is_renewed: bool = False) -> Iterator[Child]:
    with (
        limit_errors(limits.RENDER_TIME, limits.RENDER_MEMORY, "The template crashed its process"),
        _running_pool().call(call_of(_leaving_nothing, given, timeout, is_renewed)) as call,
        _timed(call, timeout),
    ):
        yield call


@contextlib.contextmanager
def _timed(call: Child, timeout: float) -> Iterator[None]:
    """A child that never answered is counted with the most that it can have used."""
    start = monotonic()
    try:
        yield
    finally:
        used = min(timeout, monotonic() - start) if call.cpu_seconds is None else call.cpu_seconds
        _childrens_seconds.set(_childrens_seconds.get() + used)


def _leaving_nothing[Result](function: Callable[..., Result], *args: Any) -> Result:
    """What a memory bomb built hangs on its error's frames, and would count against the next render."""
    try:
        return function(*args)
    except (LimitError, MemoryError) as error:
        bare = type(error)(*error.args)
    gc.collect()
    raise bare


def _at_low_priority[Result](function: Callable[..., Result], *args: Any) -> Result:
    """In a thread of its own: on Linux each thread has a priority, and none can take its old one back."""
    if sys.platform != "linux":
        return function(*args)
    with futures.ThreadPoolExecutor(1, initializer=os.nice, initargs=(_NICENESS,)) as thread:
        return thread.submit(function, *args).result()


def _running_pool() -> Pool:
    privileged = bool(_reserve) and _privileged.get()
    with _lock:
        if privileged not in _pools:
            _pools[privileged] = Pool(_reserve if privileged else _processes, _confine)
            atexit.register(shutdown)
        return _pools[privileged]


def _forget_the_parents_pools() -> None:
    """A forked process would share their pipes, and wait for answers that its parent takes."""
    global _lock
    _lock = threading.Lock()
    _pools.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_the_parents_pools)


def _confine() -> None:
    limit_memory(limits.RENDER_MEMORY, beyond_current=False)
