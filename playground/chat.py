"""The conversation in its two forms: the Messages tab and a request body."""

import json
from datetime import datetime
from typing import Any

from playground.state import Chat, Input, Message
from rolecall.conversation import Conversation
from rolecall.errors import ConversationError
from rolecall.io.text import parse_json
from rolecall.requests.bodies import Body, read_body, unread_fields

VARIABLES = "chat_template_kwargs"
SHORT_JSON = 60


def read_conversation(given: Input) -> Conversation:
    """What the open tab holds, at the pinned time or else the present one."""
    return read_tab(given).conversation


def read_tab(given: Input) -> Body:
    body = _read(value_of(given), given.as_written)
    if body.conversation.now:
        return body
    return body._replace(conversation=body.conversation.changed(now=_clock(given.now)))


def value_of(given: Input) -> Any:
    return parse_json(given.body, "The conversation") if given.tab == "json" else to_body(given.chat)


def is_changed_by_reading(value: Any) -> bool:
    """Whether it can be taken as written too, and the template then gets something else."""
    try:
        written = _read(value, as_written=True).conversation
    except ConversationError:
        return False
    try:
        return _read(value, as_written=False).conversation != written
    except ConversationError:
        return True


def to_body(chat: Chat) -> dict[str, Any]:
    body: dict[str, Any] = {"messages": [_message(each, n) for n, each in enumerate(chat.messages, 1)]}
    if chat.tools and chat.tools.strip():
        body["tools"] = parse_json(chat.tools, "The Tools box")
    if variables := read_object(chat.variables, "The Variables box"):
        body[VARIABLES] = variables
    body["add_generation_prompt"] = chat.generation_prompt
    if chat.continue_final:
        body["continue_final_message"] = chat.continue_final
    other = read_object(chat.other, "The Other fields box")
    return body | {key: value for key, value in other.items() if key not in body}


def from_body(body: Any, as_written: bool = False) -> Chat:
    """Messages stay as pasted, unless reading moves them: a token's origin must lead to its own box."""
    conversation = _read(body, as_written).conversation
    other = dict(body) if isinstance(body, dict) else {"messages": body}
    if not _has_same_roles(other.get("messages"), conversation):
        other = unread_fields(other) | conversation.to_json()
    other.pop("add_generation_prompt", None)
    other.pop("continue_final_message", None)
    messages, tools, variables = (other.pop(key, None) for key in ("messages", "tools", VARIABLES))
    return Chat(
        messages=[row_of(message) for message in messages],
        tools=None if tools is None else dump(tools),
        variables=dump(variables) if variables else None,
        other=dump(other) if other else None,
        generation_prompt=conversation.add_generation_prompt,
        continue_final=conversation.continue_final_message,
    )


def read_object(text: str | None, name: str) -> dict[str, Any]:
    """The JSON object in a box. An empty box holds an empty object."""
    value = parse_json(text, name) if text and text.strip() else {}
    if not isinstance(value, dict):
        raise ConversationError(f'{name} must hold a JSON object, such as {{"name": "value"}}.')
    return value


def dump(value: object, depth: int = 0) -> str:
    """Indented JSON in which a short inner list or object keeps to one line."""
    if isinstance(value, dict) and value:
        ends, items = "{}", [f"{dump(key)}: {dump(each, depth + 1)}" for key, each in value.items()]
    elif isinstance(value, list) and value:
        ends, items = "[]", [dump(each, depth + 1) for each in value]
    else:
        return json.dumps(value, ensure_ascii=False)
    line, margin = ", ".join(items), "\n" + "  " * depth
    if depth and len(line) <= SHORT_JSON and "\n" not in line:
        return ends[0] + line + ends[1]
    return ends[0] + ",".join(f"{margin}  {item}" for item in items) + margin + ends[1]


def _read(value: Any, as_written: bool) -> Body:
    # As on a server, a body that is silent on the matter asks for a reply.
    return read_body(value, True, as_written)


def _has_same_roles(given: Any, conversation: Conversation) -> bool:
    if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
        return False
    return [each.get("role") for each in given] == [each.get("role") for each in conversation.messages]


def _clock(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text) if text else datetime.now().replace(microsecond=0)
    except ValueError:
        raise ConversationError("The clock must be a time such as 2025-01-31T09:30:00.") from None


def _message(row: Message, number: int) -> dict[str, Any]:
    pairs = (("role", row.role), ("content", row.content))
    message: dict[str, Any] = {key: value for key, value in pairs if value is not None}
    fields = read_object(row.fields, f"The fields box of message {number}")
    if row.content and "content" in fields:
        raise ConversationError(f"Message {number} has both text and a content field. Remove one of them.")
    message |= fields
    return {key: message[key] for key in row.order if key in message} | message


def row_of(message: dict[str, Any]) -> Message:
    fields = dict(message)
    role = fields.pop("role") if isinstance(fields.get("role"), str) else None
    content = fields.get("content")
    # A text box would turn a carriage return into a newline, so such content stays JSON.
    plain = isinstance(content, str) and "\r" not in content
    return Message(
        role=role,
        content=fields.pop("content") if plain else None,
        fields=dump(fields) if fields else None,
        order=list(message),
    )
