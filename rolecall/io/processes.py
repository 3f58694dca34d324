"""A child process that runs calls. It can be killed in the middle of one, and ends with its parent."""

import atexit
import contextlib
import gc
import math
import multiprocessing
import multiprocessing.connection
import os
import pickle
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from time import process_time
from typing import Any, NoReturn

from rolecall.errors import LimitError, RolecallError
from rolecall.io import watchdog
from rolecall.limits import Limit

# A forked child would inherit the tokenizers' memory, which counts against its limit.
_SPAWN = multiprocessing.get_context("spawn")
_STEP_SECONDS = 0.25
_BUFFER_BYTES = 2_000_000

_parent: Connection  # Set in a child only.


class CrashError(Exception):
    """The child ended in the middle of a call."""


class OvertimeError(CrashError):
    """The call used up its time."""


def call_of(
    function: Callable[..., Any], args: tuple[Any, ...], cpu_seconds: float = 0, is_renewed: bool = False
) -> bytes:
    """What a child is sent. With `cpu_seconds`, the system ends the child once the call has used them.

    If they are renewed, they are for the work between two renders, and each render has its own limit.
    """
    return pickle.dumps((function, args, cpu_seconds, is_renewed), pickle.HIGHEST_PROTOCOL)


class Child:
    """The child runs `prepare` once, before its first call."""

    def __init__(self, prepare: Callable[[], None] | None) -> None:
        if (current := multiprocessing.current_process()).daemon:
            # A daemon process may start no child, since that could be orphaned. Ours end with their parent.
            current.daemon = False
        self._pipe, theirs = _SPAWN.Pipe()
        _widen(self._pipe)
        self.process = _SPAWN.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs, _sigint_blocked():
            self.process.start()
        self.has_started = self.is_free = False
        self._prepare, self._answer = prepare, b""
        self.cpu_seconds: float | None = None  # of the call, once it has returned

    def await_start(self) -> None:
        """If the child crashes here, its first call reports that."""
        with contextlib.suppress(CrashError):
            self.send(pickle.dumps(self._prepare))
            self._receive()
            self.has_started = self.is_free = True

    def begin(self, call: bytes) -> None:
        """Returns once the child has imported what the call needs, so imports do not count as its time."""
        self.is_free, self.cpu_seconds = False, None
        self.send(call)
        self._receive()

    def answers_within(self, seconds: float, pulse: Callable[[], object] = lambda: None) -> bool:
        """Each heartbeat restarts the wait. It counts short steps, so a suspension uses up only one."""
        left = seconds
        while not self._answer and left > 0:
            if self._pipe.poll(min(left, _STEP_SECONDS)):
                self._answer, left = self._receive(), seconds
            else:
                left -= _STEP_SECONDS
            if not self._answer:
                pulse()
        return bool(self._answer)

    def result(self, seconds: float = math.inf, pulse: Callable[[], object] = lambda: None) -> Any:
        """The next value from `send_to_parent`, or else what the call returns, which sets `is_free`."""
        if not self.answers_within(seconds, pulse):
            raise OvertimeError
        answer, self._answer = self._answer, b""
        returned, value, self.cpu_seconds = pickle.loads(answer)
        self.is_free = self.cpu_seconds is not None
        if returned:
            return value
        try:
            raise value
        finally:
            del value  # Or the error and this frame would hold each other, and the call's input with them.

    def send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # If the child has ended, the next read reports that.
            self._pipe.send_bytes(data)

    def kill(self) -> None:
        self.process.kill()
        self.process.join()

    def _receive(self) -> bytes:
        try:
            return self._pipe.recv_bytes()
        except EOFError, OSError:
            self.kill()  # For its exit code.
            is_overtime = sys.platform != "win32" and self.process.exitcode == -signal.SIGPROF
            raise (OvertimeError if is_overtime else CrashError) from None


@contextlib.contextmanager
def single_call(call: bytes, prepare: Callable[[], None] | None = None) -> Iterator[Child]:
    """Like `Pool.call`, in a new child that is killed afterwards."""
    child = Child(prepare)
    try:
        child.await_start()
        child.begin(call)
        yield child
    finally:
        child.kill()


@contextlib.contextmanager
def limit_errors(time: Limit, memory: Limit, crash: str) -> Iterator[None]:
    """Turns a child's failure into a LimitError. `crash` is the start of the message for a crash."""
    try:
        yield
    except OvertimeError:
        raise time.error() from None
    except MemoryError:
        raise memory.error() from None
    except CrashError:
        raise LimitError(f"{crash}, which may use {memory} ({memory.setting}).") from None


def limit_memory(limit: Limit, beyond_current: bool = True) -> None:
    """By default it is added to what the libraries took on import, which grows with the number of cores."""
    if sys.platform == "linux":  # macOS refuses this limit, and Windows has none.
        import resource

        pages = int(Path("/proc/self/statm").read_text().split()[5]) if beyond_current else 0
        size = pages * resource.getpagesize() + int(limit.value)
        with contextlib.suppress(ValueError):  # A lower limit is set already.
            resource.setrlimit(resource.RLIMIT_DATA, (size, size))


def exit_now(status: int) -> NoReturn:
    """Run the exit handlers, but neither wait for threads nor free any objects."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)


def send_to_parent(value: object) -> None:
    """From inside a call, which goes on."""
    _parent.send((True, value, None))


def ask_parent(question: object) -> bytes:
    """From inside a call. The parent replies with `Child.send`."""
    send_to_parent(question)
    return _parent.recv_bytes()


@contextlib.contextmanager
def _sigint_blocked() -> Iterator[None]:
    """A child started in here never gets Ctrl-C, even while it is still importing.

    The parent gets it afterwards, or the child would be left with half of its instructions.
    """
    if sys.platform == "win32":
        yield
        return
    with contextlib.ExitStack() as undo:
        # Any other thread may take the signal, and Python then raises in the main one, whatever that blocks.
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT):
            afterwards = undo.enter_context(contextlib.ExitStack())
            handler = signal.signal(signal.SIGINT, lambda n, _: afterwards.callback(signal.raise_signal, n))
            undo.callback(signal.signal, signal.SIGINT, handler)
        resource_tracker.ensure_running()  # Starting it would unblock the signal.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _widen(pipe: Connection) -> None:
    """A batch of rows then passes in one piece, in half the time. The system may allow less."""
    if sys.platform == "linux":
        with socket.socket(fileno=os.dup(pipe.fileno())) as end:
            end.setblocking(True)  # A program's default timeout would have changed that.
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)


def _serve(pipe: Connection) -> None:
    global _parent
    _parent = pipe
    _widen(pipe)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    watchdog.prepare()
    gc.set_threshold(100_000)  # The default walks a batch of rows again and again.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        if prepare := pickle.loads(pipe.recv_bytes()):
            prepare()
        pipe.send_bytes(b"")
        while True:
            pipe.send_bytes(_answer(pipe))


def _answer(pipe: Connection) -> bytes:
    function, args, cpu_seconds, is_renewed = pickle.loads(pipe.recv_bytes())
    heartbeat = partial(pipe.send_bytes, b"")
    heartbeat()
    start = process_time()
    with watchdog.watching(cpu_seconds, heartbeat if is_renewed else None):
        try:
            return pickle.dumps((True, function(*args), process_time() - start), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            if not isinstance(error, RolecallError | MemoryError):
                error.add_note(traceback.format_exc())
            return pickle.dumps((False, error, process_time() - start), pickle.HIGHEST_PROTOCOL)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        multiprocessing.connection.wait([parent.sentinel])
        os._exit(0)
