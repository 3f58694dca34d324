"""The functions that a compiled template calls in place of Python's own operators."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from time import monotonic
from typing import Any

import jinja2.runtime
from markupsafe import Markup

from rolecall import limits
from rolecall.errors import LimitError
from rolecall.origin import TRUSTED, Origin
from rolecall.render import formatting, render_limits
from rolecall.render.methods import escaped as escape
from rolecall.render.namespaces import TemplateNamespace
from rolecall.render.render_limits import check_time
from rolecall.render.spans import TEXT, Traced, joined, spans_of, with_spans, written_by
from rolecall.render.values import adopted, soft_text_of, text_of

# The names that generated code uses. Those that Jinja has too take the place of Jinja's.
__all__ = [
    "ABSENT",
    "TEXT",
    "TemplateNamespace",
    "Traced",
    "add",
    "as_markup",
    "at_line",
    "check_time",
    "current_limits",
    "data",
    "escape",
    "literal",
    "markup_join",
    "modulo",
    "monotonic",
    "multiply",
    "plain",
    "power",
    "str_join",
    "text_of",
]

ABSENT = jinja2.runtime.Undefined()
"""For a missing field that is only asked about. An undefined value with its own name is slow to make."""
current_limits = render_limits.current.get
plain = str

_MAX_NUMBER_BITS = 100_000
# The size of the output is checked after this many pieces.
_PIECES_AT_ONCE = 24


def literal(text: str, line: int) -> str:
    return written_by(text, Origin("template", line))


def data(text: str, line: int) -> str:
    """Text that may cover several lines of the source."""
    lines = [part + "\n" for part in text.split("\n")]
    lines[-1] = lines[-1][:-1]
    return joined([literal(part, number) for number, part in enumerate(lines, line)])


def at_line(value: Traced, line: int) -> str:
    """Give a special token, a default variable or a declared role the line that reads it."""
    if len(value._spans) == 1 and value._spans[0][1] is TRUSTED:
        return literal(value, line)
    return value


def as_markup(value: object = "") -> str:
    text = soft_text_of(value)
    return with_spans(Markup(text), spans_of(text))


def collected(parts: Iterator[str]) -> list[str]:
    """All that a template writes, unless that is too much."""
    found: list[str] = []
    room = render_limits.current.get().size
    while some := list(islice(parts, _PIECES_AT_ONCE)):
        found += some
        if (room := room - sum(map(len, some))) < 0:
            raise limits.OUTPUT.error()
        if len(some) < _PIECES_AT_ONCE:
            break
    return found


def concat(parts: Iterable[str]) -> str:
    texts = parts if isinstance(parts, list | tuple) else collected(iter(parts))
    render_limits.check_size(sum(map(len, texts)))
    return joined(texts)


def str_join(values: Sequence[object]) -> str:
    return concat(values if TEXT.issuperset(map(type, values)) else map(text_of, values))  # type: ignore[arg-type]


def markup_join(values: tuple[object, ...]) -> str:
    if not any(isinstance(value, Markup) for value in values):
        return str_join(values)
    rebuilt = concat(map(escape, values))
    return adopted(jinja2.runtime.markup_join(values), rebuilt, rebuilt)


def add(*operands: Any) -> Any:
    """A whole chain `a + b + c` in one step."""
    return concat(operands) if TEXT.issuperset(map(type, operands)) else reduce(_add_two, operands)


def _add_two(left: Any, right: Any) -> Any:
    if isinstance(left, str | bytes | list | tuple) and isinstance(right, str | bytes | list | tuple):
        render_limits.check_size(len(left) + len(right))
    result = left + right
    if not (isinstance(left, str) and isinstance(right, str)):
        return result
    if isinstance(result, Markup):
        left, right = escape(left), escape(right)
    return with_spans(result, spans_of(left) + spans_of(right))


def multiply(left: Any, right: Any) -> Any:
    repeated, times = (right, left) if isinstance(left, int) else (left, right)
    if isinstance(times, int) and isinstance(repeated, int):
        _check_bits(repeated.bit_length() + times.bit_length())
    elif isinstance(times, int) and isinstance(repeated, str | bytes | list | tuple):
        render_limits.check_size(len(repeated) * times)
    result = left * right
    if not (result and isinstance(result, str)):
        return result
    spans = spans_of(repeated)
    return with_spans(result, ((len(result), spans[0][1]),) if len(spans) == 1 else spans * times)


def modulo(left: Any, right: Any) -> Any:
    return formatting.percent(left, right) if isinstance(left, str) else left % right


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and abs(base) > 1:
        _check_bits(base.bit_length() * exponent)
    return base**exponent


def _check_bits(bits: int) -> None:
    if bits > _MAX_NUMBER_BITS:
        raise LimitError(f"The template builds a number of more than {_MAX_NUMBER_BITS:,} bits.")
