"""Checks on the parts of a reply format that an author gives."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pydantic

from rolecall.errors import FieldError
from rolecall.io.text import lone_surrogate
from rolecall.replies.model import LONGEST, Calls, ReplyFormat, texts_of

_ABOUT_DERIVING = {"unsupported", "authored"}


def parts_from(value: ReplyFormat | Mapping[str, Any]) -> dict[str, Any]:
    """The fields that are given, as JSON. Each replaces the derived field of that name."""
    given = value.model_dump() if isinstance(value, ReplyFormat) else value
    try:
        form = ReplyFormat.model_validate(given, extra="forbid")
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "value"
        raise FieldError(f"The reply format's {place:.100} is wrong: {first['msg']}.") from None
    if fault := next(_faults(form), None):
        raise FieldError(f"The reply format's {fault}.")
    set_apart = form.model_dump(exclude_defaults=True)
    defaults = ReplyFormat().model_dump(exclude_defaults=False)
    return {name: set_apart.get(name, defaults[name]) for name in sorted(given.keys() - _ABOUT_DERIVING)}


def applied(parts: Mapping[str, Any], form: ReplyFormat) -> ReplyFormat:
    """What the derived format could not read says nothing of the parts that replace it."""
    unsupported = {
        name: reason
        for name, reason in form.unsupported.items()
        if (name if name in ("text", "reasoning") else "calls") not in parts
    }
    authored = sorted({*form.authored, *parts})
    return ReplyFormat.model_validate(
        {**dict(form), **parts, "unsupported": unsupported, "authored": authored}
    )


def _faults(form: ReplyFormat) -> Iterator[str]:
    if max(map(len, texts_of(form))) > LONGEST:
        yield f"texts may have at most {LONGEST} characters each"
    if character := lone_surrogate(json.dumps(form.model_dump(), ensure_ascii=False)):
        yield f"texts hold a lone surrogate ({character}), which is not valid Unicode"
    if form.reasoning and not (form.reasoning.open.strip() and form.reasoning.close.strip()):
        yield "reasoning needs both `open` and `close`"
    if form.calls:
        yield from _faults_of_calls(form.calls)


def _faults_of_calls(calls: Calls) -> Iterator[str]:
    pattern, pairs = calls.pattern, calls.pairs
    if pattern.count("{call}") + pattern.count("{arguments}") != 1:
        yield "calls.pattern needs either `{call}` or `{arguments}`, once"
    elif "{arguments}" in pattern and "{name}" not in pattern:
        yield "calls.pattern needs `{name}` beside `{arguments}`"
    elif pairs and not pattern.partition("{arguments}")[0].strip():
        yield "calls.pattern needs something before `{arguments}`"
    if pairs and "{call}" in pattern:
        yield "calls.pairs cannot go with `{call}`, whose arguments are an object"
    if calls.bare is not None and "{name}" not in calls.bare:
        yield "calls.bare needs `{name}`"
    for name, text in {"pattern": pairs.pattern, "string": pairs.string}.items() if pairs else ():
        if text is not None and not (text.count("{value}") == 1 and "{key}" in text.partition("{value}")[0]):
            yield f"calls.pairs.{name} needs `{{key}}`, and after it `{{value}}` once"
