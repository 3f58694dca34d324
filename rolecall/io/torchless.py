"""Using transformers without bringing torch into this process."""

import importlib.util
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from rolecall.errors import LimitError, RolecallError

NO_ADVICE = "TRANSFORMERS_NO_ADVISORY_WARNINGS"
_importing = threading.Lock()
_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as calls; calls.answer()"


def call[Result](function: Callable[..., Result], *args: Any) -> Result:
    """Runs a function that uses transformers, in a child if that would bring torch into this process.

    Hiding torch here would leave the program with a transformers that runs no models. The child is not
    multiprocessing's, which would run the program's main script again.
    """
    if "torch" in sys.modules or importlib.util.find_spec("torch") is None:
        return function(*args)
    command = [sys.executable, "-c", _CHILD, *map(str, sys.path)]
    done = subprocess.run(command, input=pickle.dumps((function, args)), capture_output=True, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LimitError(f"The process that ran transformers ended with status {done.returncode}. {said}")
    result: Result | RolecallError = pickle.loads(done.stdout)
    if isinstance(result, RolecallError):
        raise result
    return result


def answer() -> None:
    """The child's side of `call`."""
    with os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)  # `tokenizers` prints its warnings.
        hide_torch()
        function, args = pickle.load(sys.stdin.buffer)
        try:
            pickle.dump(function(*args), parent)
        except RolecallError as error:
            pickle.dump(error, parent)
    os._exit(0)  # Freeing a vocabulary takes a while.


def hide_torch() -> None:
    """Only for a process of our own that runs no model."""
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    os.environ[NO_ADVICE] = "1"  # Or transformers would tell the user to install it.


def import_transformers(module: str, hides_torch: bool = False) -> ModuleType:
    if hides_torch:
        hide_torch()
    with _importing:  # It replaces its own module as it loads, and a second thread would get the old one.
        return importlib.import_module(f"transformers.{module}")
