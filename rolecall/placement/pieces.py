"""A conversation as the pieces that a model should get."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rolecall.conversation import REASONING_FIELDS, Conversation
from rolecall.placement.leaves import Form, leaves_of
from rolecall.render.inputs import step

_MESSAGE_KINDS = {
    "user": "user message",
    "assistant": "reply",
    "system": "system prompt",
    "developer": "developer message",
    "tool": "tool result",
}
_FIELD_KINDS = {"name": "name", "tool_call_id": "ID", "id": "ID", "refusal": "refusal"}
_ARGUMENT_KINDS = {"key": "argument name", "scalar": "argument value"}
_MOST_COUNTED = 1000  # Counting a value searches all of its call's text.
_GRAVE_FIELDS = ("refusal", "function_call", "tool_responses")
_DOCUMENT_TEXTS = (".text", ".content", ".contents", ".body", ".snippet", ".page_content")
_MEDIA = ("image", "audio", "video", "file")
_NOT_FOR_THE_MODEL = ("role", "type", "annotations", "cache_control")
_REASONING = re.compile(r"(?:<think>|\[THINK\]|<\|channel>(?:thought)?)|(</think>|\[/THINK\]|<channel\|>)")


class Piece(NamedTuple):
    """What was `given` at `path`: a message's field, a content part, a call, a tool or a document.

    `inner` leads on from there to an argument or a field. Pieces of one `kind` are supported together.
    A piece is `grave` if a conversation without it is another conversation.
    """

    kind: str
    path: str
    given: str
    message: int | None = None
    is_grave: bool = True
    form: Form = "text"
    inner: str = ""
    namesakes: int = 0  # How often the rest of its field has the same text.

    @property
    def text(self) -> str:
        return self.given.strip()


def pieces_of(conversation: Conversation) -> Iterator[Piece]:
    for number, tool in enumerate(conversation.tools or ()):
        yield from of_tool(tool, number)
    for number, document in enumerate(conversation.documents or ()):
        yield from of_document(document, number)
    for index in range(len(conversation.messages)):
        yield from of_message(conversation.messages, index)


def function_of(item: Mapping[str, Any]) -> Mapping[str, Any]:
    """Of a tool or a call, which may be one itself."""
    function = item.get("function")
    return function if isinstance(function, dict) else item


def of_tool(tool: Mapping[str, Any], number: int) -> Iterator[Piece]:
    function = function_of(tool)
    path, name = f"tools[{number}]", function.get("name") or tool.get("type")
    if isinstance(name, str):
        yield Piece("tool name", path, name, form="key")
    for inner, form, text in leaves_of(function):
        if inner == ".description" and form == "value":
            yield Piece("tool", path, text, None, False, "value", inner)
        elif form == "key" and inner.endswith(".properties" + step(text)):
            yield Piece("schema field", path, text, None, False, form, inner)
        elif form != "key" and inner not in (".name", ".type"):
            is_type = form == "value" and inner.rstrip("[]0123456789").endswith(".type")
            yield Piece("schema field", path, text, None, False, "word" if is_type else form, inner)


def of_document(document: Mapping[str, Any], number: int) -> Iterator[Piece]:
    """Its fields have no fixed names, so its text is the field with a usual one, or else the longest."""
    fields = [
        (inner, form, text) for inner, form, text in leaves_of(document) if form != "key" and text.strip()
    ]
    fields.sort(key=lambda field: (field[1] != "value", field[0] not in _DOCUMENT_TEXTS, -len(field[2])))
    for place, (inner, form, text) in enumerate(fields):
        kind = "document field" if place else "document"
        yield Piece(kind, f"documents[{number}]", text, None, not place, form, inner if place else "")


def of_message(messages: Sequence[Mapping[str, Any]], index: int) -> Iterator[Piece]:
    message, path = messages[index], f"messages[{index}]"
    thoughts = {message[name]: name for name in REASONING_FIELDS[::-1] if isinstance(message.get(name), str)}
    for text, name in thoughts.items():
        yield Piece("reasoning", f"{path}.{name}", text, index, False)
    calls = message["tool_calls"] if isinstance(message.get("tool_calls"), list) else []
    kind = "text beside a tool call" if calls else _kind(messages, index)
    yield from _of_content(message, Piece(kind, f"{path}.content", "", index))
    for number, call in enumerate(calls):
        if isinstance(call, dict):
            yield from _of_call(call, f"{path}.tool_calls[{number}]", index, is_first=not number)
    read = ("content", "tool_calls" if calls else "", *thoughts.values(), *_NOT_FOR_THE_MODEL)
    for key, value in message.items():
        if key not in read and not (key in REASONING_FIELDS and isinstance(value, str)):
            kind, is_grave = _FIELD_KINDS.get(key, "field"), key in (*_GRAVE_FIELDS, "tool_calls")
            texts = (text for _, form, text in leaves_of(value) if form == "value")
            yield from (Piece(kind, path + step(key), text, index, is_grave, "value") for text in texts)


def _kind(messages: Sequence[Mapping[str, Any]], index: int) -> str:
    role = str(messages[index].get("role"))
    if role == "system" and index:
        return "later system message"
    if index and role == "tool" == messages[index - 1].get("role"):
        return "parallel result"
    return _MESSAGE_KINDS.get(role, "message with an unknown role")


def _of_content(message: Mapping[str, Any], blank: Piece) -> Iterator[Piece]:
    content, role = message.get("content"), message.get("role")
    if isinstance(content, str):
        whole = blank._replace(given=content)
        yield from _around_reasoning(whole) if role == "assistant" else (whole,)
        return
    if isinstance(content, dict | list) and (spelled := str(content)) != json.dumps(content, default=str):
        yield blank._replace(kind="listed content", given=spelled, form="container")
    if not isinstance(content, list) or not all(_is_part(part, role) for part in content):
        leaves = leaves_of(content)
        yield from (blank._replace(kind="data", given=text, form=form, inner=at) for at, form, text in leaves)
        return
    kind = "content part" if role == "user" else f"content part of a {blank.kind}"
    for number, given in enumerate(content):
        part = given if isinstance(given, dict) else {"text": given}
        piece = blank._replace(kind=kind, path=f"{blank.path}[{number}]")
        if part.get("type") in REASONING_FIELDS:
            texts = (part.get(key) for key in ("text", *REASONING_FIELDS))
            thought = piece._replace(kind="reasoning in content", is_grave=False)
            yield from (thought._replace(given=text) for text in texts if isinstance(text, str))
        elif isinstance(text := part.get("text", part.get("refusal")), str):
            piece = piece._replace(given=text)
            yield from _around_reasoning(piece) if role == "assistant" else (piece,)


def _is_part(part: object, role: object) -> bool:
    """A tool may return a list of records, and these may have a `type` too."""
    if not isinstance(part, dict):
        return isinstance(part, str)
    return "text" in part or is_media(part) or (role != "tool" and "type" in part)


def is_media(part: object) -> bool:
    return isinstance(part, dict) and any(word in str(part.get("type")) for word in _MEDIA)


def _around_reasoning(reply: Piece) -> Iterator[Piece]:
    """Many templates take what comes before a closing tag for reasoning, and may strip it."""
    opening = None
    for tag in _REASONING.finditer(reply.given):
        if tag[1]:
            before = reply.given[: opening.start()] if opening else ""
            thought = reply.given[opening.end() if opening else 0 : tag.start()].strip()
            after = reply.given[tag.end() :].lstrip()
            namesakes = before.count(thought) + after.count(thought)
            yield reply._replace(given=before.rstrip())
            yield reply._replace(
                kind="reasoning in content", given=thought, is_grave=False, namesakes=namesakes
            )
            yield reply._replace(given=after)
            return
        opening = opening or tag
    yield reply


def _of_call(call: Mapping[str, Any], path: str, index: int, is_first: bool) -> Iterator[Piece]:
    function = function_of(call)
    if isinstance(function.get("name"), str):
        yield Piece("tool call" if is_first else "parallel call", path, function["name"], index, form="key")
    arguments = function.get("arguments")
    kind = "argument given as a string" if isinstance(arguments, str) else "argument"
    leaves = list(leaves_of(_parsed(arguments)))
    # Of equal values, the last is only there if all are.
    values = [leaf for leaf in leaves[:_MOST_COUNTED] if leaf[1] != "key"]
    last = {(form, text): inner for inner, form, text in values}
    counts = Counter((form, text) for _, form, text in values)
    for inner, form, text in leaves:
        named = _ARGUMENT_KINDS.get(form) or (kind if is_first else "parallel call")
        namesakes = counts[form, text] - 1 if last.get((form, text)) == inner else 0
        yield Piece(named, path, text, index, True, form, inner or ".", namesakes)
    if isinstance(call.get("id"), str):
        yield Piece("ID", path, call["id"], index, False, "value", ".id")


def _parsed(arguments: object) -> object:
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError, RecursionError:
        return arguments
