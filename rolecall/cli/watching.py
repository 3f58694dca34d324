"""`rolecall pull --watch`: pulling whenever a label moves, and running a command then."""

import os
import subprocess
import time
from collections.abc import Callable

from rolecall.cli.terminal import echo, sigterm_as_interrupt
from rolecall.errors import RolecallError

_POLL_SECONDS, _LONGEST_WAIT = 2, 60


def watch(current: Callable[[], int], pull: Callable[[], int], command: str | None) -> None:
    """Until it is interrupted. `pull` gives the version that it wrote. Only the first may fail for good."""
    with sigterm_as_interrupt():
        try:
            _follow(current, pull, command)
        except KeyboardInterrupt:
            return


def _follow(current: Callable[[], int], pull: Callable[[], int], command: str | None) -> None:
    written, done, wait, said = pull(), None, _POLL_SECONDS, ""
    while True:
        try:
            if current() != written:
                written, done, wait = pull(), None, _POLL_SECONDS
            said = ""
        except RolecallError as error:
            if said != (said := str(error)):
                echo(f"Warning: The files stay at v{written}. {error}", err=True)
        if command and done != written:
            environment = os.environ | {"ROLECALL_PULLED_VERSION": str(written)}
            if status := subprocess.call(command, shell=True, env=environment):  # The user's own command.
                wait = min(2 * wait, _LONGEST_WAIT)
                echo(
                    f"Warning: The command failed with status {status}. It runs again in {wait} s.", err=True
                )
            else:
                done, wait = written, _POLL_SECONDS
        time.sleep(wait)
