"""Where a histogram's bars and marks go in its SVG. Across is in percent, and down is in pixels."""

from typing import NamedTuple

from rolecall.runs.datasets import Bar, Histogram

_TOP, _BASE = 22, 162
_MOST_BARS = 48
_MOST_TICKS = 8
# The share of the width that the bars keep when the limit lies beyond them.
_BEFORE_A_GAP = 88


class Column(NamedTuple):
    bar: Bar
    x: str
    width: str
    y: int
    height: int
    is_over: bool


class Tick(NamedTuple):
    x: str
    label: str


class Chart:
    """The last bar may be wider in tokens than the others. A limit beyond all bars stands after a gap."""

    base = _BASE

    def __init__(self, histogram: Histogram, limit: int | None) -> None:
        self.bars, self.limit = histogram.bars(_MOST_BARS), limit
        self.is_beyond = limit is not None and limit > histogram.max
        self.tallest = max((bar.examples for bar in self.bars), default=0)
        self._step = (_BEFORE_A_GAP if self.is_beyond else 100) / max(len(self.bars), 1)

    @property
    def columns(self) -> list[Column]:
        return [self._column(index, bar) for index, bar in enumerate(self.bars) if bar.examples]

    @property
    def ticks(self) -> list[Tick]:
        every = -(-len(self.bars) // _MOST_TICKS)
        places = range(0, len(self.bars) - every + 1, every)
        return [Tick(_percent(index * self._step), f"{self.bars[index].low:,}") for index in places]

    @property
    def end(self) -> Tick:
        return Tick(_percent(len(self.bars) * self._step), f"{self.bars[-1].high:,}")

    @property
    def tail(self) -> Bar | None:
        """The last bar, if it spans more lengths than the others."""
        first, last = self.bars[0], self.bars[-1]
        return last if last.high - last.low > first.high - first.low else None

    @property
    def limit_at(self) -> float:
        """After the last length that fits."""
        if self.limit is None or self.is_beyond:
            return 100
        shares = ((self.limit + 1 - bar.low) / (bar.high + 1 - bar.low) for bar in self.bars)
        return self._step * sum(min(max(share, 0), 1) for share in shares)

    def _column(self, index: int, bar: Bar) -> Column:
        height = max(round((_BASE - _TOP) * bar.examples / self.tallest), 3)
        is_over = self.limit is not None and bar.low > self.limit
        return Column(
            bar, _percent(index * self._step), _percent(self._step), _BASE - height, height, is_over
        )


def _percent(value: float) -> str:
    return f"{value:.2f}%"
