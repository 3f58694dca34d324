"""`loop`, for a list. Jinja's own works for any iterator, and takes three times as long for each item."""

from collections.abc import Iterator
from typing import Any

from jinja2 import Undefined
from jinja2.runtime import LoopContext


class ListLoop:
    """Only for a template that reads `FIELDS` of `loop`, and does nothing else with it."""

    __slots__ = ("_items", "first", "index0", "last", "length")

    _items: list[Any]
    first: bool
    index0: int
    last: bool
    length: int

    @property
    def index(self) -> int:
        return self.index0 + 1

    @property
    def revindex(self) -> int:
        return self.length - self.index0

    @property
    def revindex0(self) -> int:
        return self.length - self.index0 - 1

    @property
    def previtem(self) -> Any:
        return Undefined("there is no previous item") if self.first else self._items[self.index0 - 1]

    @property
    def nextitem(self) -> Any:
        return Undefined("there is no next item") if self.last else self._items[self.index0 + 1]


FIELDS = frozenset(name for name in vars(ListLoop) if not name.startswith("_"))


def looped(items: Any, undefined: type[Undefined]) -> Iterator[tuple[Any, Any]]:
    """Each item with its `loop`."""
    return _over_list(items) if type(items) is list else LoopContext(items, undefined)


def _over_list(items: list[Any]) -> Iterator[tuple[Any, ListLoop]]:
    loop = ListLoop()
    loop._items, loop.length, last = items, len(items), len(items) - 1
    for index, item in enumerate(items):
        loop.index0, loop.first, loop.last = index, not index, index == last
        yield item, loop
