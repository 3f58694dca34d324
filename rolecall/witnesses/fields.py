"""The places in a conversation that hold text, and which of them hold words rather than structure."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rolecall.conversation import REASONING_FIELDS, Conversation
from rolecall.render.inputs import step

Steps = tuple[str | int, ...]

_PARTS = ("messages", "tools", "documents")
_PROSE = frozenset({"content", "text", "description", *REASONING_FIELDS})
_WORDS = _PROSE | {"name", "title", "enum", "default", "required"}
_INDEX = re.compile(r"\[\d+\]")
_NAMED = re.compile(r"(?:(?<=properties)|(?<=arguments))(\.\w+|\[\".*?\"\])")
_SPEAKERS = {"system": "a system prompt", "assistant": "a reply", "tool": "a tool result"}


class Field(NamedTuple):
    """A value in a conversation. `role` is that of its message."""

    steps: Steps
    value: Any
    role: str = ""

    @property
    def name(self) -> str:
        return next(each for each in reversed(self.steps) if isinstance(each, str))

    @property
    def has_words(self) -> bool:
        """Whether people choose its value freely. A role or a type is structure, and a variable a switch."""
        is_free = self.is_argument or self.name in _WORDS or self.steps[0] == "documents"
        return self.steps[0] in _PARTS and is_free

    @property
    def is_argument(self) -> bool:
        return "arguments" in self.steps

    @property
    def is_tool_name(self) -> bool:
        is_of_a_tool = self.role in ("", "tool") or "function" in self.steps
        return self.name == "name" and is_of_a_tool and not self.is_argument

    @property
    def is_prose(self) -> bool:
        """Whether it is text that may have any length."""
        is_free = self.name in _PROSE or (self.is_argument and self.name != "arguments")
        return isinstance(self.value, str) and self.steps[0] in _PARTS and is_free

    @property
    def names_its_keys(self) -> bool:
        """Whether people choose its keys, as they do for parameters and arguments."""
        return self.is_argument or self.steps[-1] == "properties"

    def __str__(self) -> str:
        if self.is_argument:
            return "a call's arguments"
        if self.steps[0] == "documents":
            return "a document"
        if self.name == "name":
            return "a tool's name" if self.is_tool_name else "a speaker's name"
        if self.steps[0] == "tools":
            return "a tool's definition"
        return "reasoning" if self.name in REASONING_FIELDS else _SPEAKERS.get(self.role, "a user's message")


def fields_of(conversation: Conversation) -> dict[str, Field]:
    """Every value and every container, by the path that origins give it."""
    found: dict[str, Field] = {}

    def walk(path: str, field: Field) -> None:
        steps, value, role = field
        found[path] = field
        if isinstance(value, dict):
            role = str(value.get("role")) if len(steps) == 2 and steps[0] == "messages" else role
            for key, item in value.items():
                walk(path + step(key), Field((*steps, key), item, role))
        elif isinstance(value, list):
            for index, item in enumerate(value):
                walk(f"{path}[{index}]", Field((*steps, index), item, role))

    for name in _PARTS:
        walk(name, Field((name,), getattr(conversation, name)))
    for name, value in conversation.variables.items():
        walk(name, Field(("variables", name), value))
    return found


def kind_of(path: str, field: Field | None) -> tuple[str, str]:
    """Fields of one kind differ only in their position, or in the name of their parameter."""
    return _INDEX.sub("", _NAMED.sub("", path)), field.role if field else ""


def prose_in(conversation: Conversation) -> Iterator[Field]:
    return (field for field in fields_of(conversation).values() if field.is_prose)


def edited(conversation: Conversation, steps: Steps, edit: Callable[[Any], Any]) -> Conversation:
    """A copy in which the value at these steps is what `edit` makes of it."""
    name = str(steps[0])
    return conversation.changed(**{name: _edited(getattr(conversation, name), steps[1:], edit)})


def with_value(conversation: Conversation, steps: Steps, value: Any) -> Conversation:
    return edited(conversation, steps, lambda _: value)


def _edited(value: Any, steps: Steps, edit: Callable[[Any], Any]) -> Any:
    if not steps:
        return edit(value)
    copy: Any = dict(value) if isinstance(value, dict) else list(value)
    copy[steps[0]] = _edited(value[steps[0]], steps[1:], edit)
    return copy
