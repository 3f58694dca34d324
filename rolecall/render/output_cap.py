"""A cap on the text that templates add to their input, over many renders.

A render process writes 16 MB quickly, but its caller would need gigabytes to list those tokens.
"""

import pickle
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from rolecall.conversation import Conversation
from rolecall.errors import LimitError
from rolecall.origin import Rendered
from rolecall.render import engine, isolation
from rolecall.render.render_limits import Options

_left: ContextVar[float | None] = ContextVar("left", default=None)


class ExceededError(Exception):
    """Not a RolecallError until it leaves `of`, since a check would record that and go on."""


@contextmanager
def of(characters: float, refusal: str) -> Iterator[None]:
    token = _left.set(characters)
    try:
        yield
    except ExceededError:
        raise LimitError(refusal) from None
    finally:
        _left.reset(token)


def is_set() -> bool:
    return _left.get() is not None


def render(
    source: str,
    conversation: Conversation,
    trusted: Mapping[str, Any],
    roles: Collection[str],
    options: Options,
) -> Rendered:
    """`engine.render` in a render process, within the output cap if there is one."""
    given = (source, conversation, trusted, roles, options)
    if (left := _left.get()) is None:
        return isolation.run(engine.render, *given, seconds=options.seconds)
    free = 2 * len(pickle.dumps(conversation))  # Escapes and indents grow an input too.
    rendered = isolation.run(_render_at_most, left + free, *given, seconds=options.seconds)
    _left.set(left - max(0, len(rendered.text) - free))
    return rendered


def _render_at_most(characters: float, *given: Any) -> Rendered:
    rendered = engine.render(*given)
    if len(rendered.text) > characters:
        raise ExceededError
    return rendered
