"""`%` and `str.format`, traced so that formatting never turns input into template text."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from string import Formatter
from typing import Any

from rolecall.render import render_limits
from rolecall.render.spans import joined, part_of
from rolecall.render.values import adopted, blended, text_of

_PERCENT_FIELD = re.compile(r"%(?:\((?P<key>[^()]*)\))?(?P<spec>[-#0 +*.\d]*[hlL]?.)", re.DOTALL)
_BRACE_FIELD = re.compile(r"\{\{|\}\}|\{(?P<name>[^{}!:]*)(?:!(?P<conversion>.))?(?::(?P<spec>[^{}]*))?\}")


def percent(pattern: str, operand: Any) -> str:
    values = operand if isinstance(operand, tuple) else (operand,)
    specs = [field["spec"] for field in _PERCENT_FIELD.finditer(pattern)]
    _check_widths(specs, values if any("*" in spec for spec in specs) else ())
    result: str = pattern % operand
    remaining = iter(values)

    def fill(field: re.Match[str], written: str) -> str:
        if field[0] == "%%":
            return written[0]
        arguments = [next(remaining) for _ in range(field["spec"].count("*"))]
        value = next(remaining) if field["key"] is None else operand[field["key"]]
        return adopted(("%" + field["spec"]) % (*arguments, value), text_of(value), value, [written])

    return _rebuilt(result, pattern, _PERCENT_FIELD, fill, operand)


def braces(
    stock: Callable[[], str], formatter: Formatter, pattern: str, args: Any, kwargs: Mapping[str, Any]
) -> str:
    specs = [spec for _, _, spec, _ in formatter.parse(pattern) if spec]
    _check_widths(specs, [*args, *kwargs.values()] if any("{" in spec for spec in specs) else ())
    result = stock()
    automatic = count()

    def fill(field: re.Match[str], written: str) -> str:
        if field["name"] is None:
            return written[0]
        value, _ = formatter.get_field(field["name"] or str(next(automatic)), args, kwargs)
        text = formatter.format_field(
            formatter.convert_field(value, field["conversion"]), field["spec"] or ""
        )
        return adopted(text, text_of(value), value, [written])

    return _rebuilt(result, pattern, _BRACE_FIELD, fill, [args, kwargs])


def _rebuilt(
    result: str, pattern: str, fields: re.Pattern[str], fill: Callable[[re.Match[str], str], str], values: Any
) -> str:
    parts: list[str] = []
    position = 0
    try:
        for field in fields.finditer(pattern):
            written = part_of(pattern, *field.span())
            parts += (part_of(pattern, position, field.start()), fill(field, written))
            position = field.end()
    except LookupError, StopIteration, TypeError, ValueError:
        # Python has accepted the pattern, so this is a form that only our reading of it lacks.
        return blended(result, pattern, [[values]])
    return adopted(result, joined([*parts, part_of(pattern, position, len(pattern))]), pattern, [[values]])


def _check_widths(specs: Iterable[str], values: Iterable[object]) -> None:
    render_limits.check_counts(*values)
    render_limits.check_size(sum(float(digits) for spec in specs for digits in re.findall(r"\d+", spec)))
