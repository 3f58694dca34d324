"""Many items through render processes, such that one item that ends its process fails alone."""

from collections.abc import Callable, Sequence
from time import monotonic

from rolecall.errors import RolecallError
from rolecall.render import isolation

_MOST_ITEMS = 256
# A call hands back what it has after this many seconds, so that only one slow item can reach the time limit.
PATIENCE = 0.5


def map_renders[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    failed: Callable[[Item, RolecallError], Result],
    pulse: Callable[[], None],
) -> list[Result]:
    """`failed` gives the result of an item that raised. `pulse` is called every few seconds at least."""
    done: list[Result] = []
    size = _MOST_ITEMS
    while pending := items[len(done) : len(done) + size]:
        pulse()
        try:
            done += isolation.run_renders(_map_some, function, pending, pulse=pulse)
        except RolecallError as error:  # Go on one by one, until the item is found.
            if len(pending) == 1:
                done.append(failed(pending[0], error))
            size = _MOST_ITEMS if len(pending) == 1 else 1
    return done


def _map_some[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    done, deadline = [], monotonic() + PATIENCE
    for item in items:
        done.append(function(item))
        if monotonic() > deadline:
            break
    return done
