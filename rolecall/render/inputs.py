"""The variables that a template sees, with every string marked as input or as trusted."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

from rolecall.conversation import REASONING_FIELDS, Conversation
from rolecall.origin import TRUSTED, Origin
from rolecall.render.spans import Traced, written_by

Mark = Callable[[str], str]

_new = tuple.__new__
_REASONING = frozenset(REASONING_FIELDS)


def prepared_messages(
    messages: Sequence[Mapping[str, Any]], keep_nulls: bool = False
) -> list[dict[str, Any]]:
    """As transformers hands them over: without null fields, and with reasoning under its aliases."""
    prepared = []
    for message in messages:
        fields = {**message}
        if not keep_nulls and not all(fields.values()):
            fields = {key: value for key, value in fields.items() if value is not None}
        if not _REASONING.isdisjoint(fields):
            for name in REASONING_FIELDS:
                if fields.get(name) is not None:
                    fields = {"thinking": fields[name], **fields, "reasoning_content": fields[name]}
                    break
        prepared.append(fields)
    return prepared


def variables_for(
    conversation: Conversation,
    messages: list[dict[str, Any]],
    trusted: Mapping[str, Any],
    roles: Collection[str],
) -> dict[str, Any]:
    given = {**conversation.variables, "tools": conversation.tools, "documents": conversation.documents}
    return {
        **{name: trusted_value(value, _as_trusted) for name, value in trusted.items()},
        **{name: _input(value, Origin("input", path=name)) for name, value in given.items()},
        "messages": [
            _message(message, given_message, index, roles)
            for index, (message, given_message) in enumerate(
                zip(messages, conversation.messages, strict=True)
            )
        ],
        "add_generation_prompt": conversation.add_generation_prompt,
    }


def _message(
    message: dict[str, Any], given: Mapping[str, Any], index: int, roles: Collection[str]
) -> dict[str, Any]:
    role = message.get("role")
    role = role if isinstance(role, str) else None
    marked = {}
    for key, value in message.items():
        name = key
        if key in REASONING_FIELDS and value is not None and given.get(key) is None:
            name = next(field for field in REASONING_FIELDS if given.get(field) is not None)
        origin = _new(Origin, ("input", None, f"messages[{index}]{step(name)}", role))
        is_declared_role = key == "role" and role in roles
        marked[_input(key, origin)] = _input(value, TRUSTED if is_declared_role else origin)
    return marked


def _input(value: Any, origin: Origin) -> Any:
    """This is most of a traced render with many tools, so it makes as few calls as it can."""
    kind = type(value)
    if kind is str:
        marked = Traced(value)
        marked._spans = ((len(value), origin),) if value else ()
        return marked
    _, _, path, role = origin
    if kind is dict:
        fields = {}
        for key, item in value.items():
            inner = _new(Origin, ("input", None, f"{path}{step(key)}", role))
            fields[_input(key, inner)] = _input(item, inner)
        return fields
    if kind is list or kind is tuple:
        origins = [_new(Origin, ("input", None, f"{path}[{index}]", role)) for index in range(len(value))]
        return kind(map(_input, value, origins, strict=True))
    return value


def trusted_value(value: Any, mark: Mark) -> Any:
    if isinstance(value, str):
        return mark(value)
    if isinstance(value, dict):
        return {trusted_value(key, mark): trusted_value(item, mark) for key, item in value.items()}
    return [trusted_value(item, mark) for item in value] if isinstance(value, list) else value


def _as_trusted(text: str) -> str:
    return written_by(text, TRUSTED)


def step(key: object) -> str:
    """A key as one step of a path."""
    # A long key is shortened, or it would be copied into the path of everything under it.
    return _step(str(key)[:80])


@lru_cache(maxsize=4096)
def _step(text: str) -> str:
    return f".{text}" if text.isidentifier() else f"[{json.dumps(text, ensure_ascii=False)}]"
