"""The limits on one render, and the date and time that its template sees."""

from contextvars import ContextVar
from datetime import datetime
from time import monotonic, thread_time
from typing import NamedTuple

from rolecall import limits
from rolecall.io import watchdog


class Options(NamedTuple):
    """The ways in which a check renders a conversation differently."""

    seconds: float | None = None  # in place of the limit on time
    keep_nulls: bool = False  # transformers drops a message's null fields, and other renderers do not
    generation_marks: tuple[str, str] | None = None  # written around each `{% generation %}` block


USUAL = Options()


class RenderLimits:
    """The deadline is in this thread's CPU time, so a suspended or busy machine uses none of it up.

    That clock is slow to read, and cannot outrun the wall's. So it is not read again before `earliest`.
    """

    __slots__ = ("_end", "earliest", "now", "options", "size")

    def __init__(self, seconds: float, now: datetime, options: Options) -> None:
        self._end, self.earliest = thread_time() + seconds, monotonic() + seconds
        self.size, self.now, self.options = limits.OUTPUT.value, now, options

    def is_overdue(self) -> bool:
        left = self._end - thread_time()
        self.earliest = monotonic() + left
        return left <= 0


current: ContextVar[RenderLimits] = ContextVar("render_limits")


def begin(now: datetime | None, options: Options = USUAL) -> RenderLimits:
    seconds = options.seconds or limits.RENDER_TIME.value
    watchdog.render_begins(seconds)
    current.set(begun := RenderLimits(seconds, now or datetime.now(), options))
    return begun


def check_time() -> None:
    if monotonic() > (found := current.get()).earliest and found.is_overdue():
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
