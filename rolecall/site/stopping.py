"""How the site's processes stop: at once and quietly, since the database holds all that matters."""

import logging
import signal
import threading
from typing import NoReturn

from rolecall.io import processes
from rolecall.render import isolation

_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


def on_signals() -> threading.Event:
    """An event that Ctrl-C, SIGTERM or a closed terminal sets."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        # From a thread, because the interrupted one may hold the event's lock.
        threading.Thread(target=stop.set).start()

    for name in _SIGNALS:
        number = getattr(signal, name, None)
        if number and not (name == "SIGHUP" and signal.getsignal(number) is signal.SIG_IGN):  # nohup
            signal.signal(number, handle)
    return stop


def exit_now(status: int = 0) -> NoReturn:
    """Exit without waiting for threads, which may be in the middle of a download."""
    logging.disable()
    isolation.shutdown()
    processes.exit_now(status)
