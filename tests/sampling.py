"""Every test runs by default, but for those marked `full`: long sweeps, fuzzing and load.

Of a sweep whose cases come from `sampled`, a few cases run by default too, and each commit draws others.
"""

import hashlib
import os
import secrets
import subprocess
from pathlib import Path

import pytest

VARIABLE = "ROLECALL_TEST_SEED"


def new_seed(folder):
    """The commit that is checked out, or chance where there is none."""
    try:
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, stderr=subprocess.DEVNULL)
    except OSError, subprocess.CalledProcessError:
        return secrets.token_hex(6)
    return commit.decode()[:12]


# xdist's processes inherit it, and so collect the same tests.
SEED = os.environ[VARIABLE] = os.environ.get(VARIABLE) or new_seed(Path(__file__).parent)


def sampled(values, count, *, always=(), ids=str):
    """For `parametrize`. All values are `full`, but for those of `always` and `count` others."""
    values = list(values)
    others = sorted((each for each in values if each not in always), key=lambda each: _place(ids(each)))
    return [
        pytest.param(each, id=ids(each), marks=[pytest.mark.full] * (each in others[count:]))
        for each in values
    ]


def _place(name):
    return hashlib.sha256(f"{SEED} {name}".encode()).digest()


def pytest_report_header():
    return f"{VARIABLE}={SEED} repeats this run's sample of the sweeps."


def pytest_terminal_summary(terminalreporter):
    """Beside the failures too, and where --quiet hides the header."""
    terminalreporter.write_line(pytest_report_header())
