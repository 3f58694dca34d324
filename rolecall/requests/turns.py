"""Messages, from any client's form to the one that templates take."""

from collections.abc import Iterator
from typing import Any, cast

from rolecall.conversation import REASONING_FIELDS
from rolecall.errors import ConversationError
from rolecall.requests import items
from rolecall.requests.calls import call_of
from rolecall.requests.markup import after_reasoning, read_call_turn
from rolecall.requests.notes import Reading, is_empty
from rolecall.requests.parts import Message, add_text, as_parts, has_media, kinds_of, result_of, with_parts
from rolecall.requests.speakers import ROLES, is_exchange, role_of, sides_of, speaker_key
from rolecall.requests.values import object_of, objects, text_of, typed, without_nulls
from rolecall.requests.weights import read_flags

_FIELDS = frozenset({"role", "content", "from", "value", "tool_calls", "function_call", "weight"})
_READ = frozenset({"role", "content", "name", "weight"})
_OF_REPLIES = ("tool_calls", "refusal", *REASONING_FIELDS)


def messages_of(value: Any, column: str, reading: Reading) -> list[Message]:
    turns = objects(value, column)
    if not turns:
        raise ConversationError(f"{column} is empty.")
    plain = list(map(_plain, turns))
    if None not in plain:
        return cast("list[Message]", plain)
    messages: list[Message] = []
    is_open = False
    reading.has_media |= any(map(has_media, turns))
    for index, turn in enumerate(turns):
        reading.place = f"{column}[{index}]"
        if not is_open and (message := plain[index]):
            messages.append(message)
            continue
        try:
            is_open = _add(messages, turn, is_open, reading)
        except ConversationError as error:
            if reading.is_strict or not _is_for_templates(turn, column):
                raise ConversationError(f"{column}[{index}]: {error}") from None
            reading.doubt(f"{error} It was left to the template as it is.")
            messages.append(turn)
    if not messages:
        raise ConversationError(f'No item of {column} is a message. Give each a "role" and a "content".')
    return messages


def is_plain_chat(record: Any) -> bool:
    """Whether it is a body that reading would leave as it is, as most rows of most datasets are."""
    turns = record.get("messages") if type(record) is dict and len(record) == 1 else None
    return (
        bool(turns)
        and type(turns) is list
        and all(type(turn) is dict and _plain(turn) is turn and turn["role"] != "tool" for turn in turns)
    )


def _is_for_templates(turn: Message, column: str) -> bool:
    """Whether a turn that was not understood is in OpenAI's form, perhaps with its role forgotten."""
    is_foreign = speaker_key(turn) == "from" or items.is_item(turn) or is_exchange(turn)
    return "role" in turn or (column == "messages" and not is_foreign)


def _plain(turn: Message) -> Message | None:
    """Most turns are only a speaker and text, and reading them should cost no more."""
    size = len(turn)
    if size != 2 and (size != 3 or turn.get("weight", 0) is not None):
        return None
    speaker, text = (
        (turn["from"], turn.get("value")) if "from" in turn else (turn.get("role"), turn.get("content"))
    )
    role = ROLES.get(speaker) if type(speaker) is type(text) is str else None
    if role not in ("user", "assistant", "system", "tool"):
        return None
    return turn if size == 2 and turn.get("role") == role else {"role": role, "content": text}


def _add(messages: list[Message], turn: Message, is_open: bool, reading: Reading) -> bool:
    """Returns whether the last message is reasoning that waits for its reply, as `is_open` says before."""
    if is_exchange(turn):
        sides = sides_of(turn)
        rest = {key: value for key, value in turn.items() if key not in sides.values()}
        _add(messages, {"role": "user", "content": turn[sides["user"]]}, False, reading)
        reply = {"role": "assistant", "content": turn[sides["assistant"]], **rest}
        return _add(messages, reply, False, reading)
    kind = typed(turn)["type"] if turn.get("type") is not None else None
    if kind is not None and not speaker_key(turn):
        if (made := items.turn_of(turn, reading)) is None:
            return is_open
        turn = made
    message = _message(turn, reading)
    # Responses gives each piece of a reply as an item, and logs of Anthropic's often as a message.
    blocks = kinds_of(message)
    is_reasoning = kind == "reasoning" or blocks in ({"thinking"}, {"redacted_thinking"})
    is_call = message["role"] == "function_call" or "tool_use" in blocks
    follows_call = kind == "message" and bool(messages and messages[-1].get("tool_calls"))
    goes_on = is_open or is_reasoning or is_call or follows_call
    for each in _with_content(message, reading):
        if goes_on and messages and messages[-1].get("role") == each["role"] == "assistant":
            messages[-1] = _joined(dict(messages[-1]), each, reading)
        else:
            messages.append(each)
    thoughts = {key: str(messages[-1][key]) for key in REASONING_FIELDS if messages[-1].get(key)}
    if len(set(thoughts.values())) > 1:
        reading.doubt(f"Its fields {' and '.join(thoughts)} differ, and a template reads only one.")
    return is_reasoning


def _message(turn: Message, reading: Reading) -> Message:
    given = {key.lower() if str(key).lower() in _FIELDS else key: value for key, value in turn.items()}
    if len(given) < len(turn):
        raise ConversationError("A field is given twice, in different letter case.")
    speaker = speaker_key(given) or "role"
    keys = ("content", "value") if speaker == "role" else ("value", "content")
    said = next((key for key in keys if given.get(key) is not None), keys[0])
    message: Message = {"role": role_of(given.pop(speaker, None), speaker, reading)}
    is_reply = message["role"] in ("assistant", "function_call")
    reading.shows_padding |= not is_reply and given.get("tool_calls", ()) is None
    if said in given:
        message["content"] = given.pop(said)
    rest = without_nulls(given)
    if "content" in rest:
        raise ConversationError('It has both ShareGPT\'s fields and "content".')
    if "type" in rest and typed(rest)["type"] == "message":
        del rest["type"]
    message |= rest
    read_flags(message, is_reply, reading)
    _gather_calls(message, reading)
    read = _READ.union(_OF_REPLIES if is_reply else (), _harmless(message))
    reading.account_for(message, read, "Its", is_passed_on=True)
    if message.get("content") is None and not (is_reply and any(key in message for key in _OF_REPLIES)):
        raise ConversationError(f'It has no "{said}".')
    return message


def _harmless(message: Message) -> Iterator[str]:
    """Fields that only repeat what was read, or say how it was sampled or where it came from."""
    if "text" in message and message["text"] == message.get("content"):
        yield "text"
    # OpenRouter gives reasoning twice.
    details = message.get("reasoning_details")
    if isinstance(details, list) and all(isinstance(each, dict) for each in details):
        text = "".join(str(each.get("text") or each.get("summary") or "") for each in details)
        if not text or text in map(message.get, REASONING_FIELDS):
            yield "reasoning_details"
    if message["role"] == "assistant":
        yield from ("temperature", "top_p", "seed")
    if "hashed_ip" in message:
        yield from ("header", "state")


def _gather_calls(message: Message, reading: Reading) -> None:
    for key in ("tool_calls", "function_call"):
        if not is_empty(given := message.pop(key, None)):
            found = objects(given, key) if key == "tool_calls" else [object_of(given, key)]
            if calls := [call_of(call, reading, isinstance(given, str)) for call in found]:
                message["tool_calls"] = [*message.get("tool_calls", ()), *calls]


def _with_content(message: Message, reading: Reading) -> list[Message]:
    role, content = message["role"], message.get("content")
    if role == "function_call":
        read_call_turn(message, reading)
    elif role in ("tool", "ipython"):
        message["content"] = result_of(content, reading)
    elif isinstance(content, list):
        return with_parts(message, content, reading)
    elif content is not None:
        message["content"] = text_of(content, "Its content")
    return [message]


def _joined(first: Message, second: Message, reading: Reading) -> Message:
    """One reply that was written as two turns."""
    if isinstance(first.get("content"), str):
        first["content"] = after_reasoning(first["content"], first)
    joined = second | first
    for key in ("content", "refusal", *REASONING_FIELDS):
        if first.get(key) and second.get(key) and list in (type(first[key]), type(second[key])):
            joined[key] = [*as_parts(first[key]), *as_parts(second[key])]
        elif first.get(key):
            add_text(joined, key, second.get(key))
        elif second.get(key):
            joined[key] = second[key]
    if calls := [*first.get("tool_calls", ()), *second.get("tool_calls", ())]:
        joined["tool_calls"] = calls
    if first.get("name", second.get("name")) != second.get("name", first.get("name")):
        reading.doubt("It is one reply with the turn before it, and their names differ.")
    if first.get("weight", 1) != second.get("weight", 1):
        joined["weight"] = 0
        reading.doubt("It is one reply with the turn before it, and only one of the two is to be trained.")
    return joined
