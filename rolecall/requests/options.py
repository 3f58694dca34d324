"""What a row has beside its turns: a system prompt, tools, documents and variables."""

from typing import Any

from rolecall.errors import ConversationError
from rolecall.requests import flat, padding
from rolecall.requests.calls import tools_of
from rolecall.requests.flat import Fields
from rolecall.requests.notes import Reading, is_empty
from rolecall.requests.parts import Message
from rolecall.requests.turns import messages_of
from rolecall.requests.values import kind_of, objects, unquoted


def with_system(messages: list[Message], fields: Fields, reading: Reading) -> list[Message]:
    if is_empty(system := fields.get("system")):
        return messages
    first = messages_of([{"role": "system", "content": system}], "system", reading)[0]
    if messages[0].get("role") != "system":
        return [first, *messages]
    if messages[0].get("content") != first["content"]:
        if reading.is_strict:
            raise ConversationError("The row has a system column and a system message, and they differ.")
        reading.note("unread", "The field 'system' was not read, since the messages begin with another.")
    return messages


def options_of(fields: Fields, is_chat: bool, reading: Reading) -> dict[str, Any]:
    variables = unquoted(fields.get("chat_template_kwargs"), "chat_template_kwargs")
    if not isinstance(variables, dict | None):
        raise ConversationError(f"chat_template_kwargs is {kind_of(variables)}, not an object.")
    tools = []
    for key in ("tools", "functions"):
        if key in fields:
            tools += tools_of(fields[key], key, reading)
    options = {"tools": padding.bare_tools(tools, reading), "chat_template_kwargs": variables}
    if is_chat:
        options["documents"] = objects(fields.get("documents"), "documents")
        options["reasoning_effort"] = fields.get("reasoning_effort") or effort_of(fields)
    return {key: value for key, value in options.items() if value}


def effort_of(fields: Fields) -> Any:
    reasoning = fields.get("reasoning")
    return reasoning.get("effort") if isinstance(reasoning, dict) and flat.is_responses(fields) else None
