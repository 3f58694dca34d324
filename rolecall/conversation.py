"""A conversation: everything that a caller gives to a template."""

import copy
import dataclasses
import inspect
import json
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

lazy from transformers.utils import chat_template_utils

from rolecall import limits
from rolecall.errors import ConversationError, UnreadWarning
from rolecall.io.plain import PlainCopier
lazy from rolecall.requests.bodies import read_body

REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
OPTIONS = ("add_generation_prompt", "continue_final_message", "chat_template", "now", "joined_parts")
RESERVED_VARIABLES = frozenset({"messages", "tools", "documents", "add_generation_prompt"})
_LISTS = (list, tuple)


@dataclass(frozen=True)
class Conversation:
    """Messages with their tools, documents, variables and clock, checked and copied on creation.

    `chat_template` picks one of a template's named sources.
    `joined_parts` is None unless reading joined text parts. It lists those of each text that had several.
    """

    messages: Sequence[Mapping[str, Any]]
    tools: Sequence[Any] | None = None
    documents: Sequence[Mapping[str, Any]] | None = None
    add_generation_prompt: bool = False
    continue_final_message: bool | str = False
    chat_template: str | None = None
    variables: Mapping[str, Any] = field(default_factory=dict)
    now: datetime | None = None
    joined_parts: Sequence[Sequence[str]] | None = None

    def __post_init__(self) -> None:
        self._check_options()
        copier, fields = PlainCopier(), vars(self)
        if isinstance(self.messages, _LISTS) or isinstance(self.messages, Sequence):  # noqa: SIM101 - Quicker.
            limits.MESSAGES.check(len(self.messages))
        fields["messages"] = _objects(copier.copy(self.messages, "messages"), "messages")
        if (tools := self.tools) is not None:
            tools = list(map(schema_of, tools)) if isinstance(tools, _LISTS) else tools
            fields["tools"] = _objects(copier.copy(tools, "tools"), "tools")
        fields["variables"] = copier.copy(self.variables, "variables") if self.variables else {}
        if self.now is not None:
            fields["now"] = _moment(self.now)
        if self.joined_parts is not None:
            fields["joined_parts"] = _lists_of_texts(copier.copy(self.joined_parts, "joined_parts"))
        if self.documents is not None:
            fields["documents"] = _objects(copier.copy(self.documents, "documents"), "documents")

    def _check_options(self) -> None:
        if self.continue_final_message and self.add_generation_prompt:
            raise ConversationError(
                "continue_final_message and add_generation_prompt exclude each other: "
                "one continues the last message, and the other opens a new one."
            )
        if self.chat_template is not None and not isinstance(self.chat_template, str):
            raise ConversationError("chat_template must be the name of one of the template's sources.")
        if self.variables == {}:
            return
        if not isinstance(self.variables, Mapping) or not all(isinstance(key, str) for key in self.variables):
            raise ConversationError('The variables must be an object, such as {"enable_thinking": false}.')
        if reserved := RESERVED_VARIABLES & self.variables.keys():
            raise ConversationError(f"{min(reserved)} cannot be a variable. Give it beside the messages.")

    @classmethod
    def from_json(cls, value: Any, add_generation_prompt: bool = False) -> Conversation:
        """Read a list of messages, any client's request body or a dataset's row, as every interface does.

        Each field that was not read gives an `UnreadWarning`.
        """
        body = read_body(value, add_generation_prompt)
        for sentence in body.unread:
            warnings.warn(sentence, UnreadWarning, stacklevel=2)
        return body.conversation

    @classmethod
    def as_written(cls, value: Any, add_generation_prompt: bool = False) -> Conversation:
        """The inverse of `to_json`: messages and tools reach the template unchanged, as stored ones must."""
        body = {"messages": value} if isinstance(value, list) else value
        if not isinstance(body, dict) or "messages" not in body:
            raise ConversationError('Expected a list of messages, or an object with "messages".')
        continued = _option(body, "continue_final_message", False, bool | str)
        variables = _option(body, "chat_template_kwargs", {}, dict)
        if body.get("reasoning_effort") is not None:
            variables = {"reasoning_effort": body["reasoning_effort"], **variables}
        return cls(
            body["messages"],
            body.get("tools"),
            body.get("documents"),
            _option(body, "add_generation_prompt", add_generation_prompt and not continued, bool),
            continued,
            body.get("chat_template"),
            variables,
            body.get("now"),
            body.get("joined_parts"),
        )

    def to_json(self) -> dict[str, Any]:
        optional = {
            "tools": self.tools,
            "documents": self.documents,
            "continue_final_message": self.continue_final_message or None,
            "chat_template": self.chat_template,
            "chat_template_kwargs": self.variables or None,
            "now": self.now and self.now.isoformat(),
            "joined_parts": self.joined_parts,
        }
        body = {"messages": self.messages, "add_generation_prompt": self.add_generation_prompt}
        return copy.deepcopy(body | {key: value for key, value in optional.items() if value is not None})

    def up_to(self, count: int, prompted: bool) -> Conversation:
        """Its first messages, which are not checked or copied again."""
        return self.changed(
            messages=self.messages[:count], add_generation_prompt=prompted, continue_final_message=False
        )

    def changed(self, **changes: Any) -> Conversation:
        """With values that have been checked already."""
        changed = object.__new__(Conversation)
        vars(changed).update(vars(self), **changes)
        return changed

    def first(self, count: int) -> Conversation:
        """The chat that ends after `count` messages, which is this one if it has no more."""
        return self if count == len(self.messages) else self.up_to(count, False)

    def with_parsed_arguments(self) -> Conversation:
        """Tool-call arguments as objects. OpenAI sends them as JSON strings, and servers parse them."""
        messages = copy.deepcopy(self.messages)
        for message in messages:
            for function in functions_called(message):
                if isinstance(function.get("arguments"), str):
                    function["arguments"] = _parsed(function["arguments"])
        return dataclasses.replace(self, messages=messages)

    def with_joined_parts(self) -> Conversation:
        """Content that is only text parts as one string, which servers do for a template without parts."""
        messages = [
            {**message, "content": "\n".join(texts)} if (texts := _texts_of(message)) else message
            for message in self.messages
        ]
        return dataclasses.replace(self, messages=messages)

    @property
    def has_string_arguments(self) -> bool:
        functions = (function for message in self.messages for function in functions_called(message))
        return any(isinstance(function.get("arguments"), str) for function in functions)


def functions_called(message: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The name and arguments of each of a message's tool calls, with or without OpenAI's wrapper."""
    calls = message.get("tool_calls")
    found = (
        (call.get("function", call) for call in calls if isinstance(call, dict))
        if type(calls) is list
        else ()
    )
    return [function for function in found if isinstance(function, dict)]


def _texts_of(message: Mapping[str, Any]) -> list[str]:
    parts = message.get("content")
    if not isinstance(parts, list):
        return []
    texts = [part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str)]
    return texts if len(texts) == len(parts) else []


def _option(body: dict[str, Any], name: str, default: Any, kind: Any) -> Any:
    value = body.get(name)
    if value is not None and not isinstance(value, kind):
        raise ConversationError(f"{name} must be {'an object' if kind is dict else 'true or false'}.")
    return default if value is None else value


def _objects(value: object, name: str) -> list[dict[str, Any]]:
    if not isinstance(value, _LISTS):
        raise ConversationError(f"{name} must be a list of objects.")
    for index, item in enumerate(value):
        if not isinstance(item, dict):
            raise ConversationError(f"{name}[{index}] must be an object, not {repr(item)[:60]}.")
    return list(value)


def _lists_of_texts(value: Any) -> Any:
    is_right = isinstance(value, list | tuple) and all(
        isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts) for texts in value
    )
    if not is_right:
        raise ConversationError("joined_parts must be a list of lists of texts.")
    return value


def schema_of(tool: Any) -> Any:
    if type(tool) is dict or not (inspect.isfunction(tool) or inspect.ismethod(tool)):
        return tool
    # It imports torch to recognize a tensor's annotation, which no function has before torch is imported.
    vars(chat_template_utils)["is_torch_available"] = lambda: sys.modules.get("torch") is not None
    try:
        return chat_template_utils.get_json_schema(tool)
    except Exception as error:
        raise ConversationError(f"The tool {tool.__name__} has no schema: {error}") from error


def _moment(now: object) -> datetime:
    if isinstance(now, datetime):
        return now
    try:
        return datetime.fromisoformat(now.isoformat() if isinstance(now, date) else now)  # type: ignore[arg-type]
    except TypeError, ValueError:
        raise ConversationError(f"now must be a time such as 2025-01-31T12:00:00, not {now!r:.60}.") from None


def _parsed(arguments: str) -> Any:
    try:
        value = json.loads(arguments or "{}")
    except ValueError, RecursionError:
        return arguments
    return value if isinstance(value, dict) else arguments
