"""The backstop for templates from strangers: render in child processes that can be killed."""

import atexit
import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import pebble

from rolecall import limits
from rolecall.errors import LimitError
from rolecall.render import engine

_Result = TypeVar("_Result")

# The child's own deadline names the line, so it gets a moment to fire before the kill.
_GRACE_SECONDS = 0.5

_lock = threading.Lock()
_processes = 0
_pool: pebble.ProcessPool | None = None


def enable(processes: int = 4) -> None:
    """From now on, render in up to this many children. They start when they are first needed."""
    global _processes
    _processes = processes


def start() -> None:
    """Start the children now, so that the first render does not wait for them."""
    run(engine.check_syntax, "")


def shutdown() -> None:
    """End the children, and render in this process again."""
    global _pool, _processes
    with _lock:
        pool, _pool, _processes = _pool, None, 0
    if pool is not None:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()


def run(function: Callable[..., _Result], *args: Any, seconds: float | None = None) -> _Result:
    if not _processes:
        return function(*args)
    timeout = (seconds or limits.RENDER_TIME.value) + _GRACE_SECONDS
    future = _running_pool().schedule(function, list(args), timeout=timeout)
    try:
        result: _Result = future.result()
    except TimeoutError:
        raise limits.RENDER_TIME.error() from None
    except MemoryError:
        raise limits.RENDER_MEMORY.error() from None
    except pebble.ProcessExpired:
        memory = limits.RENDER_MEMORY
        raise LimitError(
            f"The template crashed its process, which may use {memory} ({memory.setting})."
        ) from None
    return result


def _running_pool() -> pebble.ProcessPool:
    global _pool
    with _lock:
        if _pool is None or not _pool.active:
            # A forked child would inherit the tokenizers' memory, which counts against its limit.
            context: Any = multiprocessing.get_context("spawn")
            _pool = pebble.ProcessPool(_processes, initializer=_confine, context=context)
            atexit.register(shutdown)
        return _pool


def _confine() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if sys.platform != "win32":
        import resource

        size = int(limits.RENDER_MEMORY.value)
        # macOS refuses this limit. The deadline and the output cap still hold there.
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (size, size))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        multiprocessing.connection.wait([parent.sentinel])
        os._exit(0)
