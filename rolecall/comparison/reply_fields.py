"""A reply format, and the two fields that it is joined with, as one line for each value."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from rolecall.io.text import visible
from rolecall.template import Template

REPLY_FORMAT = "Reply format"
TITLES = (REPLY_FORMAT, "Authored reply format", "Response template")


def may_differ(a: Template, b: Template, proved: set[str]) -> bool:
    """Stops and control tokens only move the format's edges, and have fields of their own."""
    old, new = ((each.own_variables, each.authored_reply_format, each.response_template) for each in (a, b))
    return old != new or proved != {*a.sources, *b.sources}


def of_format(template: Template) -> list[str]:
    """Who wrote a field and why a part is unsupported do not change how a reply is read."""
    form = template.reply_format
    values = form.model_dump(exclude_defaults=True, exclude={"unsupported", "authored"})
    return [*lines_of(values), *(f"unsupported: {part}" for part in form.unsupported)]


def lines_of(values: Mapping[str, Any] | None) -> list[str]:
    """Such as `calls: pattern = …` and `calls: pairs.separator = …`."""
    return [
        f"{name}{': ' * bool(path)}{'.'.join(path)} = {shown}"
        for name, value in (values or {}).items()
        for path, shown in _leaves(value, ())
    ]


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, Mapping) and value:
        for key, inner in value.items():
            yield from _leaves(inner, (*path, key))
    else:
        yield (
            path,
            visible(value) if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False),
        )
