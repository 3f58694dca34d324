"""The fields, other than the source, in which two templates differ."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rolecall.comparison import reply_fields
from rolecall.comparison.model import FieldChange
from rolecall.io.text import visible
from rolecall.template import Template
from rolecall.template.content import FIELDS

_TITLES = {
    "stop_ids": "Stop tokens",
    "control_ids": "Control tokens",
    "allow": "Allowed tags",
    "loader": "Tokenizer",
}


def field_changes(a: Template, b: Template, derives: bool = True) -> tuple[FieldChange, ...]:
    """Without `derives`, the reply formats are left out, since deriving one takes many renders."""
    before, after = _fields(a), _fields(b)
    if derives:
        before["reply_format"], after["reply_format"] = map(reply_fields.of_format, (a, b))
    changes = (
        FieldChange(
            name=_TITLES.get(name, name.replace("_", " ").capitalize()),
            removed=_only(before[name], after[name]),
            added=_only(after[name], before[name]),
        )
        for name in before
    )
    return tuple(change for change in changes if change.removed or change.added)


def _fields(template: Template) -> dict[str, Iterable[str]]:
    size = f"{template.vocabulary.size:,} tokens"
    lines: dict[str, Iterable[str]] = {
        "stop_ids": list(_tokens(template, template.stop_ids)),
        "stop_strings": [visible(text) for text in template.stop_strings],
        "control_ids": list(_tokens(template, sorted(template.control_ids))),
        "allow": [f"{visible(tag)} for {role}" for role, tags in template.allow.items() for tag in tags],
        "roles": template.roles,
        "special_tokens": _values(template.special_tokens),
        "variables": _values(template.variables),
        "parsers": [
            f"{server} {kind} = {name}"
            for server, names in template.parsers.items()
            for kind, name in names.items()
        ],
        "loader": [f"{template.snapshot.hash[:19]}, {size}"],
        "authored_reply_format": reply_fields.lines_of(template.authored_reply_format),
        "response_template": reply_fields.lines_of(template.response_template),
    }
    others = {name: getattr(template, name) for name in FIELDS if name not in (*lines, "sources")}
    return lines | {name: [] if value is None else _values({name: value}) for name, value in others.items()}


def _tokens(template: Template, ids: Iterable[int]) -> Iterator[str]:
    for token_id in ids:
        text = template.vocabulary.text(token_id)
        yield f"{'no such token' if text is None else visible(text)} ({token_id})"


def _values(variables: Mapping[str, Any]) -> list[str]:
    return [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in variables.items()]


def _only(these: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    known = set(others)
    return tuple(value for value in dict.fromkeys(these) if value not in known)
