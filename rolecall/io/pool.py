"""A pool of child processes, each of which takes one call after another.

The caller's own thread talks to its child. The standard pools cannot kill one call, and libraries that
can pass each call through three more threads, which costs a busy web server more than a render does.
"""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterator
from queue import SimpleQueue

from rolecall.io.processes import Child, CrashError


class StoppedError(BaseException):
    """The pool was stopped. Not an Exception, which a run would record as its own failure."""


class Pool:
    """Callers are served in the order that they came, each by the child that worked last."""

    def __init__(self, size: int, prepare: Callable[[], None]) -> None:
        self._prepare, self._lock, self._is_stopped = prepare, threading.Lock(), False
        self._all: set[Child] = set()
        self._idle: deque[Child] = deque()
        self._waiting: deque[SimpleQueue[Child | None]] = deque()
        for _ in range(size):
            self._add()

    @contextlib.contextmanager
    def call(self, call: bytes) -> Iterator[Child]:
        """Gives the child that has begun the call. Leaving before the call has returned kills that child."""
        child = self._take()
        while child.has_started and not child.process.is_alive():  # It died while idle.
            self._replace(child)
            child = self._take()
        try:
            child.begin(call)
            yield child
        except CrashError:
            if self._is_stopped:
                raise StoppedError from None
            raise
        finally:
            (self._give if child.is_free else self._replace)(child)

    def close(self) -> None:
        with self._lock:
            self._is_stopped = True
            while self._waiting:
                self._waiting.pop().put(None)
        for child in list(self._all):
            child.kill()

    def _take(self) -> Child:
        turn: SimpleQueue[Child | None] = SimpleQueue()
        with self._lock:
            if self._is_stopped:
                raise StoppedError
            if self._idle:
                return self._idle.pop()
            self._waiting.append(turn)
        try:
            child = turn.get()
        except KeyboardInterrupt:
            self._withdraw(turn)
            raise
        if child is None:
            raise StoppedError
        return child

    def _withdraw(self, turn: SimpleQueue[Child | None]) -> None:
        with self._lock, contextlib.suppress(ValueError):
            self._waiting.remove(turn)
        if not turn.empty() and (child := turn.get()):
            self._give(child)

    def _give(self, child: Child, is_new: bool = False) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().put(child)
            else:
                (self._idle.appendleft if is_new else self._idle.append)(child)

    def _replace(self, child: Child) -> None:
        child.kill()
        try:
            self._add()
        except OSError:
            self._give(child)  # So that a later caller tries again.
            raise
        self._all.discard(child)

    def _add(self) -> None:
        """Nobody is given a child that is still starting, since another may be free sooner."""

        def give_when_started() -> None:
            child.await_start()
            self._give(child, is_new=True)

        with self._lock:
            if self._is_stopped:
                return
            self._all.add(child := Child(self._prepare))
        threading.Thread(target=give_when_started, daemon=True).start()
