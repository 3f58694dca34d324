"""Jinja's filters that make text. Each runs unchanged, and then has its spans attached."""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any

from jinja2 import filters as stock
from jinja2 import pass_eval_context
from jinja2.nodes import EvalContext

from rolecall.render import formatting, methods, operators, render_limits
from rolecall.render.json_text import tojson
from rolecall.render.spans import joined, part_of, spans_of, written_by
from rolecall.render.values import adopted, blended, soft_text_of

Filter = Callable[..., Any]

_BLENDED = "center forceescape pprint striptags truncate urlencode urlize wordwrap xmlattr"


def _trim(value: object, chars: str | None = None) -> str:
    if type(value) is str:
        return value.strip(chars)
    subject = soft_text_of(value)
    return methods.stripped(stock.do_trim(subject, chars), subject, chars)


@pass_eval_context
def _replace(context: EvalContext, s: Any, old: Any, new: Any, count: int | None = None) -> str:
    texts = (soft_text_of(s), soft_text_of(old), soft_text_of(new))
    return methods.replace(
        lambda: stock.do_replace(context, s, old, new, count), *texts, -1 if count is None else count
    )


@pass_eval_context
def _join(context: EvalContext, value: Any, d: str = "", attribute: str | int | None = None) -> str:
    if attribute is not None:
        value = map(stock.make_attrgetter(context.environment, attribute), value)
    items = list(value)
    return methods.join(lambda: stock.sync_do_join(context, items, d), soft_text_of(d), items)


def _indent(s: str, width: int | str = 4, first: bool = False, blank: bool = False) -> str:
    if isinstance(s, str):
        render_limits.check_size(
            (len(width) if isinstance(width, str) else width) * len(s.splitlines() or [s])
        )
    # It applies `+=` to its operand, which would change a list before it fails.
    result = stock.do_indent(s if isinstance(s, str) else copy.copy(s), width, first, blank)
    ended = joined([s, "\n"])
    parts = []
    for line, indented in zip(
        methods.located(ended.splitlines(True), ended, 0), result.split("\n"), strict=False
    ):
        body, spans = len(line.splitlines()[0]), spans_of(line)
        added = len(indented) - body
        margin = width if added and isinstance(width, str) else written_by(" " * added, spans[0][1])
        parts += [margin, part_of(line, 0, body), written_by("\n", spans[-1][1])]
    return adopted(result, joined(parts[:-1]), s, [width])


def _format(value: object, *args: object, **kwargs: object) -> str:
    if args and kwargs:
        return stock.do_format(str(value), *args, **kwargs)
    return formatting.percent(soft_text_of(value), kwargs or args)


def _reverse(value: Any) -> Any:
    return value[::-1] if isinstance(value, str) else stock.do_reverse(value)


def _recasing(change: Filter) -> Filter:
    def recase(s: object) -> str:
        subject = soft_text_of(s)
        return methods.recased(change(subject), subject, change)

    return recase


def _blending(original: Filter) -> Filter:
    skipped = 1 if hasattr(original, "jinja_pass_arg") else 0

    @wraps(original)
    def blend(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        subject, *arguments = args[skipped:]
        if not isinstance(result, str) or hasattr(result, "_spans"):
            return result
        return blended(result, subject, [*arguments, *kwargs.values()])

    return blend


def _counted(original: Filter) -> Filter:
    @wraps(original)
    def check(*args: Any, **kwargs: Any) -> Any:
        render_limits.check_counts(*args[1:], *kwargs.values())
        return original(*args, **kwargs)

    return check


def traced_filters() -> dict[str, Filter]:
    filters: dict[str, Filter] = dict(stock.FILTERS)
    filters |= {name: _counted(filters[name]) for name in ("batch", "center", "slice")}
    filters |= {name: _blending(filters[name]) for name in _BLENDED.split()}
    filters |= {name: _recasing(filters[name]) for name in ("capitalize", "lower", "title", "upper")}
    return filters | {
        "e": methods.escaped,
        "escape": methods.escaped,
        "format": _format,
        "indent": _indent,
        "join": _join,
        "replace": _replace,
        "reverse": _reverse,
        "safe": operators.as_markup,
        "string": soft_text_of,
        "tojson": tojson,
        "trim": _trim,
    }
