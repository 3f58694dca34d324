"""What one render may spend, and the clock that it sees."""

from contextvars import ContextVar
from datetime import datetime
from time import monotonic
from typing import NamedTuple

from rolecall import limits


class Budget(NamedTuple):
    deadline: float
    size: float
    now: datetime


current: ContextVar[Budget] = ContextVar("budget")


def begin(now: datetime | None) -> None:
    current.set(Budget(monotonic() + limits.RENDER_TIME.value, limits.OUTPUT.value, now or datetime.now()))


def check_time() -> None:
    if monotonic() > current.get().deadline:
        raise limits.RENDER_TIME.error()


def check_size(size: float) -> None:
    """Call this before building something of `size` characters or items."""
    if size > current.get().size:
        raise limits.OUTPUT.error()


def check_counts(*arguments: object) -> None:
    """For operations that pad or repeat: any whole number among their arguments is a size."""
    for argument in arguments:
        if isinstance(argument, int):
            check_size(argument)
