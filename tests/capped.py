"""A child process with a memory cap, so that a crash, a hang or a huge allocation fails only its test."""

import multiprocessing
import os
import re
import resource
import sys
import traceback
from pathlib import Path

import pytest

MB = 1_000_000
PATIENCE = 120

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a memory cap")


def peak_of(pid):
    """The most memory that a process has held since `forget_peak`, in bytes."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def forget_peak(pid):
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return peak_of(pid)


class Capped:
    """It starts when it is first needed, and again after it was lost. `prepare` runs at each start."""

    def __init__(self, cap, prepare=None, *arguments):
        self._setup, self._process = (cap, prepare, arguments), None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._end()

    def run(self, function, *arguments, growth=None, seconds=PATIENCE):
        """Gives the result. Libraries may swallow a failed allocation, so `growth` bounds the peak too."""
        if self._process is None:
            self._start()
        before = forget_peak(self._process.pid)
        self._pipe.send((function, arguments))
        result = self._answer(seconds)
        grown = peak_of(self._process.pid) - before
        assert growth is None or grown <= growth, f"Its memory grew by {grown // MB:,} MB."
        return result

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, *self._setup))
        with theirs:
            self._process.start()
        self._answer(PATIENCE)

    def _answer(self, seconds):
        if not self._pipe.poll(seconds):
            self._end()
            raise AssertionError(f"There was no answer in {seconds} seconds.")
        try:
            result, fault = self._pipe.recv()
        except EOFError, OSError:
            raise AssertionError(f"The process crashed, with the status {self._end()}.") from None
        if fault:
            raise AssertionError(fault)
        return result

    def _end(self):
        process, self._process = self._process, None
        if process:
            self._pipe.close()
            process.kill()
            process.join()
        return process and process.exitcode


def _serve(pipe, cap, prepare, arguments):
    # Each thread's stack counts against the cap, and these libraries start one for each core.
    os.environ.update(OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1", RUST_BACKTRACE="0")
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    pipe.send(_outcome(prepare or tuple, arguments))
    while True:
        pipe.send(_outcome(*pipe.recv()))


def _outcome(function, arguments):
    try:
        return function(*arguments), ""
    except BaseException:  # A Rust panic is no Exception.
        return None, traceback.format_exc()[-4000:]
