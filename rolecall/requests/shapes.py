"""The shapes that rows and requests come in, and the request body that each stands for."""

from collections.abc import Mapping
from typing import Any, Literal

from rolecall.errors import ConversationError, RolecallError
from rolecall.requests import columns, flat, logs, markup, padding, preferences
from rolecall.requests.flat import Fields
from rolecall.requests.items import is_item
from rolecall.requests.notes import Reading, says_nothing
from rolecall.requests.options import effort_of, options_of, with_system
from rolecall.requests.parts import Message
from rolecall.requests.speakers import is_exchange, speaker_key
from rolecall.requests.turns import messages_of
from rolecall.requests.values import objects
from rolecall.requests.weights import doubt_row_flags, doubt_unfinished, without_weights

Shape = Literal["messages", "sharegpt", "alpaca", "prompt_completion"]

SHAPES: Mapping[Shape, str] = {
    "messages": "OpenAI messages",
    "sharegpt": "ShareGPT",
    "alpaca": "Alpaca",
    "prompt_completion": "Prompt and completion",
}
EXPECTED = (
    "Expected messages (with role and content), conversations (with from and value), "
    "instruction and output, or prompt and completion."
)
_NEEDED: Mapping[Shape, tuple[str, ...]] = {
    "messages": ("messages",),
    "sharegpt": ("messages",),
    "alpaca": ("instruction", "output"),
    "prompt_completion": ("prompt", "completion"),
}
_SHARED = ("system", "tools", "functions", "chat_template_kwargs", "kto_tag")
_OF_CHATS = ("documents", "reasoning_effort")
_OWN = {"alpaca": ("input", "history"), "prompt_completion": ("history",)}
_OF_RESPONSES = ("input_items", "output_items", "instructions", "previous_response_id")
_CHATS = ("messages", "sharegpt")


def shape_of(record: Any) -> Shape | None:
    try:
        fields = columns.fields_of(record)
    except RolecallError:
        return None
    if shape := _shape_of_chat(fields.get("messages")):
        return shape
    if flat.is_responses(fields):
        return "messages"
    if preferences.is_pair(fields):
        return "alpaca" if "instruction" in fields else "prompt_completion"
    others: tuple[Shape, ...] = ("alpaca", "prompt_completion")
    return next((shape for shape in others if all(key in fields for key in _NEEDED[shape])), None)


def _shape_of_chat(value: Any) -> Shape | None:
    try:
        first = next(iter(objects(value, "messages")), {})
    except RolecallError:
        return None
    if (key := speaker_key(first)) == "role" or is_item(first):
        return "messages"
    return "sharegpt" if key or is_exchange(first) else None


def unread(record: Any, shape: Shape) -> dict[str, Any]:
    """The columns that play no part in reading a row, with their values."""
    return _unread(record, columns.request_of(record), columns.fields_of(record), shape)


def _unread(record: Any, request: dict[str, Any], fields: Fields, shape: Shape) -> dict[str, Any]:
    keys = [*_SHARED, *_OWN.get(shape, _OF_CHATS)]
    rest = {}
    if preferences.is_pair(fields):
        keys = [key for key in keys if key not in ("input", "history")]
        keys += ["chosen", *preferences.prompt_keys(fields)]
    elif shape in _CHATS and flat.is_responses(fields):
        keys += _OF_RESPONSES
        if effort_of(fields):
            keys.append("reasoning")
            rest = {f"reasoning.{k}": v for k, v in fields["reasoning"].items() if k != "effort"}
    else:
        keys += _NEEDED[shape]
    if "label" in fields and preferences.verdict_of(fields["label"]) is not None:
        keys.append("label")
    read = {name for key, name in columns.meanings(request).items() if key in keys}
    left = _around(record, request) | {name: value for name, value in request.items() if name not in read}
    if shape in _CHATS and (reply := logs.reply_column(record, fields)):
        del left[reply]
    return left | rest


def _around(record: Any, request: dict[str, Any]) -> dict[str, Any]:
    """What a batch API's line has beside its body."""
    if request is record or not isinstance(record, dict):
        return {}
    body = columns.meanings(record).get("body")
    return {name: value for name, value in record.items() if body not in (None, name)}


def body_of(record: Any, shape: Shape, in_cells: bool, reading: Reading) -> dict[str, Any]:
    """`in_cells` says that the row is a table's, where text may stand for a list."""
    request = columns.request_of(record)
    fields = columns.fields_of(record)
    try:
        fields = flat.with_lists(fields) if in_cells else fields
        messages = _messages(record, fields, shape, reading)
    except ConversationError:
        other = shape_of(record)
        if other in (None, shape) or (other in _CHATS and shape in _CHATS) or preferences.is_pair(fields):
            raise
        raise ConversationError(f"The row's shape is {SHAPES[other]}, not {SHAPES[shape]}.") from None
    body: dict[str, Any] = {"messages": messages}
    # Most rows have only what their shape needs and an ID, and reading them should cost no more.
    if (
        request is not record
        or tuple(fields) != _NEEDED[shape]
        or not columns.has_no_more(request, len(fields))
    ):
        if shape in _CHATS and (reply := logs.reply_column(record, fields)):
            messages = [*messages, *logs.reply_of(record, reply, reading)]
        _refuse_bad(messages, fields, _around(record, request), reading)
        body = {
            "messages": with_system(messages, fields, reading),
            **options_of(fields, shape in _CHATS, reading),
        }
        left = _unread(record, request, fields, shape)
        filled = (name for name, value in left.items() if not says_nothing(name, value))
        columns.note_unread((name for name in filled if not _repeats(left[name], messages)), reading)
        reading.place = "The row"
        doubt_row_flags(left, reading)
        doubt_unfinished(fields if flat.is_responses(fields) else fields | {"status": None}, reading)
    markup.doubt_media_tags(messages, reading)
    tools = body.get("tools", [])
    body["messages"] = markup.without_markup(body["messages"], bool(tools), reading)
    if reading.unquoted_calls:
        padding.restore_arguments(tools, reading)
    if tools and markup.lists_tools(body["messages"][0], tools) and shape_of(record) == "sharegpt":
        reading.note(
            "unread", f"The {reading.column} 'tools' was not read: the system prompt lists them all."
        )
        del body["tools"]
    return body | reading.joined_parts


def _repeats(value: Any, messages: list[Message]) -> bool:
    """Many datasets have a copy of the prompt, or of the chosen chat, beside what is read."""
    if isinstance(value, str):
        return any(value == message.get("content") for message in messages)
    return isinstance(value, list) and value == without_weights(messages)


def _refuse_bad(messages: list[Message], fields: Fields, around: dict[str, Any], reading: Reading) -> None:
    """A single body is only shown, so there it is enough to say so."""
    try:
        preferences.refuse_bad(fields)
        if around:
            preferences.refuse_bad(columns.fields_of(around))
        if "rejected" in fields:
            preferences.refuse_rejected(messages, fields)
    except ConversationError as error:
        if reading.is_strict:
            raise
        reading.note("unread", str(error))


def _messages(record: Any, fields: Fields, shape: Shape, reading: Reading) -> list[Message]:
    if preferences.is_pair(fields):
        return preferences.chosen(fields, reading)
    if shape in _CHATS and flat.is_responses(fields):
        return flat.responses(fields, reading)
    if missing := [key for key in _NEEDED[shape] if key not in fields]:
        found = columns.listed(columns.request_of(record))
        raise ConversationError(f"The row has no value for {missing[0]}. Its columns: {found}.")
    if shape in _CHATS:
        column = columns.meanings(columns.request_of(record))["messages"]
        return messages_of(fields["messages"], column.lower(), reading)
    return flat.alpaca(fields) if shape == "alpaca" else flat.prompt_completion(fields, reading)
