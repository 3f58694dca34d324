"""The shapes that rows come in, and the request body that each stands for."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from rolecall import limits
from rolecall.errors import ConversationError, RolecallError
from rolecall.runs.rows import columns
from rolecall.runs.rows.padding import without_padding
from rolecall.runs.rows.turns import Message, messages_of, objects, speaker_key, text_of, tools_of
from rolecall.runs.rows.values import kind_of, unquoted

Shape = Literal["messages", "sharegpt", "alpaca", "prompt_completion"]
Fields = dict[str, Any]

SHAPES: Mapping[Shape, str] = {
    "messages": "OpenAI messages",
    "sharegpt": "ShareGPT",
    "alpaca": "Alpaca",
    "prompt_completion": "Prompt and completion",
}
_NEEDED: Mapping[Shape, tuple[str, ...]] = {
    "messages": ("messages",),
    "sharegpt": ("messages",),
    "alpaca": ("instruction", "output"),
    "prompt_completion": ("prompt", "completion"),
}
_SHARED = ("system", "tools", "functions", "chat_template_kwargs")
_OWN = {"messages": ("documents", "reasoning_effort"), "alpaca": ("input", "history")}
_CHATS = {"messages", "sharegpt"}
_QUOTED_MESSAGES = re.compile(r"""\s*\[\s*\{\s*["'].*?\brole["']\s*:""", re.DOTALL)


def shape_of(record: Any) -> Shape | None:
    try:
        fields = columns.fields_of(record)
    except RolecallError:
        return None
    if key := _first_speaker_key(fields.get("messages")):
        return "messages" if key == "role" else "sharegpt"
    flat: tuple[Shape, ...] = ("alpaca", "prompt_completion")
    return next((shape for shape in flat if all(key in fields for key in _NEEDED[shape])), None)


def read_as(record: Any, shape: Shape) -> Shape:
    """A chat's own keys say how it is written, so a file may mix OpenAI's with ShareGPT's."""
    own = shape_of(record)
    return own if own and {own, shape} == _CHATS else shape


def _first_speaker_key(value: Any) -> str | None:
    try:
        return next(map(speaker_key, objects(value, "messages")), None)
    except RolecallError:
        return None


def unread(names: Iterable[str], shape: Shape) -> list[str]:
    """The columns that play no part in a shape."""
    names = list(names)
    keys = (*_NEEDED[shape], *_SHARED, *_OWN.get(shape, ()))
    read = {name for key, name in columns.meanings(names).items() if key in keys}
    return [name for name in names if name not in read]


def body_of(record: Any, shape: Shape, in_cells: bool) -> dict[str, Any]:
    """`in_cells` says that the row is a table's, where text may stand for a list."""
    fields = without_padding(columns.fields_of(record))
    try:
        if missing := [key for key in _NEEDED[shape] if key not in fields]:
            found = columns.listed(columns.request_of(record))
            raise ConversationError(f"The row has no value for {missing[0]}. Its columns: {found}.")
        messages = _MESSAGES[shape](
            _with_lists(fields) if in_cells and shape == "prompt_completion" else fields
        )
    except ConversationError:
        if (own := read_as(record, shape)) != shape:
            return body_of(record, own, in_cells)
        if (other := shape_of(record)) in (None, shape):
            raise
        raise ConversationError(f"The row's shape is {SHAPES[other]}, not {SHAPES[shape]}.") from None
    return {"messages": _with_system(messages, fields.get("system")), **_options(fields, shape)}


def _alpaca(fields: Fields) -> list[Message]:
    history = unquoted(fields.get("history"), "history") or []
    if not isinstance(history, list) or not all(
        isinstance(pair, list) and len(pair) == 2 for pair in history
    ):
        raise ConversationError("history must be a list of [instruction, output] pairs.")
    limits.MESSAGES.check(2 * len(history))
    asked = [text_of(fields.get(key, ""), key) for key in ("instruction", "input")]
    pairs = [[text_of(text, "An item of history") for text in pair] for pair in history]
    pairs.append(["\n".join(filter(None, asked)), text_of(fields["output"], "output")])
    roles = ("user", "assistant")
    return [{"role": role, "content": text} for pair in pairs for role, text in zip(roles, pair, strict=True)]


def _prompt_completion(fields: Fields) -> list[Message]:
    prompt = _side(fields["prompt"], "prompt", "user")
    untrained = [message | {"weight": 0} if message["role"] == "assistant" else message for message in prompt]
    return untrained + _side(fields["completion"], "completion", "assistant")


def _side(value: Any, column: str, role: str) -> list[Message]:
    if isinstance(value, list) or speaker_key(value):
        return messages_of(value if isinstance(value, list) else [value], column)
    return [{"role": role, "content": text_of(value, column)}]


def _with_lists(fields: Fields) -> Fields:
    """Only beside a prompt of messages is a completion read as messages: a reply may well be JSON."""
    for key in ("prompt", "completion"):
        if isinstance(fields[key], str):
            if not _QUOTED_MESSAGES.match(fields[key]):
                break
            fields = fields | {key: unquoted(fields[key], key)}
    return fields


_MESSAGES: Mapping[Shape, Callable[[Fields], list[Message]]] = {
    "messages": lambda fields: messages_of(fields["messages"], "messages"),
    "sharegpt": lambda fields: messages_of(fields["messages"], "conversations", "from", "value"),
    "alpaca": _alpaca,
    "prompt_completion": _prompt_completion,
}


def _with_system(messages: list[Message], system: Any) -> list[Message]:
    if system is None or system == "":
        return messages
    first = messages_of([{"role": "system", "content": system}], "system")[0]
    if messages[0]["role"] != "system":
        return [first, *messages]
    if messages[0]["content"] != first["content"]:
        raise ConversationError("The row has a system column and a system message, and they differ.")
    return messages


def _options(fields: Fields, shape: Shape) -> dict[str, Any]:
    variables = unquoted(fields.get("chat_template_kwargs"), "chat_template_kwargs")
    if not isinstance(variables, dict | None):
        raise ConversationError(f"chat_template_kwargs is {kind_of(variables)}, not an object.")
    options = {
        "tools": [
            tool for key in ("tools", "functions") if key in fields for tool in tools_of(fields[key], key)
        ],
        "chat_template_kwargs": variables,
    }
    if shape == "messages":
        options["documents"] = objects(fields.get("documents"), "documents")
        options["reasoning_effort"] = fields.get("reasoning_effort")
    return {key: value for key, value in options.items() if value}
