"""A conversation, with the other fields of its request that can change a server's prompt."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rolecall.conversation import Conversation, functions_called

_PROMPT_FIELDS = (
    *("chat_template_kwargs", "reasoning_effort", "reasoning", "thinking", "reasoning_format"),
    *("tool_choice", "parallel_tool_calls", "response_format"),
    *("add_special_tokens", "truncate_prompt_tokens", "truncation_side"),
)


@dataclass(frozen=True)
class Request(Conversation):
    fields: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, body: dict[str, Any]) -> Request:
        conversation = Conversation.as_written(body, add_generation_prompt=True)
        given = {name: body[name] for name in _PROMPT_FIELDS if body.get(name) is not None}
        return cls(**vars(conversation), fields=given)


def field_of(conversation: Conversation, name: str) -> Any:
    return conversation.fields.get(name) if isinstance(conversation, Request) else None


def openai_body(conversation: Conversation, model: str) -> dict[str, Any]:
    """As a client sends it. The default variables stay out, since the server must have them itself."""
    body = conversation.to_json()
    for name in ("now", "chat_template", "joined_parts"):
        body.pop(name, None)
    for message in body["messages"]:
        for function in functions_called(message):
            if not isinstance(function.get("arguments"), str):
                function["arguments"] = json.dumps(function.get("arguments", {}), ensure_ascii=False)
    if isinstance(conversation, Request):
        # Reading moved `reasoning_effort` among the variables, where servers treat it otherwise.
        body.pop("chat_template_kwargs", None)
        body |= conversation.fields
    return body | {"model": model}
