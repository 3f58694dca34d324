"""Content that is a list of parts: OpenAI's, Anthropic's and LlamaFactory's."""

import json
from typing import Any

from rolecall.errors import ConversationError
from rolecall.requests.calls import call_of
from rolecall.requests.notes import Reading, is_empty
from rolecall.requests.values import object_of, text_of, truth_of, typed, without_nulls
from rolecall.requests.weights import TRAINING_FLAGS

Message = dict[str, Any]

_TEXTS = ("text", "input_text", "output_text", "reasoning_text", "summary_text")
_FIELDS = {"thinking": "reasoning_content", "reasoning": "reasoning_content", "refusal": "refusal"}
_MEDIA = (
    "image",
    "image_url",
    "input_image",
    "audio",
    "input_audio",
    "audio_url",
    "video",
    "video_url",
    "file",
    "input_file",
    "document",
)


def with_parts(message: Message, parts: list[Any], reading: Reading) -> list[Message]:
    """The message with its parts read, after a message for each tool result among them."""
    results: list[Message] = []
    kept: list[Any] = []
    for given in parts:
        part = _part(given, reading)
        kind = part.get("type")
        if kind == "tool_result":
            results.append(_result(part, reading))
        elif kind == "redacted_thinking":
            reading.account_for(part, ("type", "data"), "A part's")
            reading.note("unread", "Redacted thinking was not read.")
        elif message["role"] != "assistant" or not _moved(part, message, reading):
            kept.append(part)
    if results and not kept and message["role"] != "assistant":
        return [message | result for result in results]
    return [*results, message | {"content": content_of(kept, reading, reading.has_media)}]


def has_media(turn: Message) -> bool:
    """Such a conversation is for a vision or audio model, whose template may read nothing but parts."""
    return not kinds_of(turn).isdisjoint(_MEDIA)


def kinds_of(turn: Message) -> set[str]:
    if type(parts := turn.get("content")) is not list:
        return set()
    return {str(typed(part).get("type")) for part in parts if type(part) is dict}


def as_parts(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _part(given: Any, reading: Reading) -> dict[str, Any]:
    if isinstance(given, str):
        return {"type": "text", "text": given}
    if not isinstance(given, dict):
        raise ConversationError("Its content is a list, not text.")
    reading.shows_padding |= given.get("input", ()) is None
    return typed(given)


def _moved(part: dict[str, Any], message: Message, reading: Reading) -> bool:
    """Puts a reply's call, reasoning or refusal in the field that templates read it from."""
    kind = part.get("type")
    if kind in ("tool_use", "tool_call"):
        if "value" in part:
            reading.account_for(part, ("type", "value"), "A part's")
        call = call_of(object_of(part.get("value", part), "A call"), reading, type(part.get("value")) is str)
        message.setdefault("tool_calls", []).append(call)
        return True
    if not isinstance(kind, str) or kind not in _FIELDS:
        return False
    key = next((key for key in (kind, "text", "value") if key in part), kind)
    reading.account_for(part, ("type", key), "A part's")
    add_text(message, _FIELDS[kind], flat_text(part.get(key, ""), reading))
    return True


def add_text(message: Message, field: str, text: Any) -> None:
    if text:
        before = message.get(field)
        message[field] = f"{text_of(before, field)}\n{text_of(text, field)}" if before else text


def flat_text(value: Any, reading: Reading) -> str:
    return text_of(content_of(value, reading) if isinstance(value, list) else value, "Its reasoning")


def content_of(given: list[Any], reading: Reading, stay_parts: bool = False) -> Any:
    """Text parts are joined by newlines, as servers do. Beside other parts they stay parts."""
    parts = [_part(part, reading) for part in given]
    texts = [_text(part, reading) for part in parts]
    if None not in texts and not (stay_parts and texts):
        if found := [text or "" for text in texts]:
            reading.joined.append(found)
        return "\n".join(found)
    return [
        p if text is None else {"type": "text", "text": text} for p, text in zip(parts, texts, strict=True)
    ]


def _text(part: dict[str, Any], reading: Reading) -> str | None:
    key = next((key for key in ("text", "value", "content") if isinstance(part.get(key), str)), None)
    if key is None or part.get("type", "text") not in _TEXTS:
        fate = "was not read" if reading.is_strict else "was left to the template"
        reading.doubt(f"A part that is not text {fate}: {part!r:.100}.")
        return None
    trained = [flag for flag in TRAINING_FLAGS if truth_of(part.get(flag))]
    reading.account_for(part, ("type", key, *trained), "A part's")
    return str(part[key])


def _result(part: dict[str, Any], reading: Reading) -> Message:
    reading.account_for(part, ("type", "content", "is_error"), "A result's")
    if part.get("is_error"):
        reading.note("unread", "A result's field 'is_error' was not read.")
    content = result_of("" if is_empty(given := part.get("content")) else given, reading)
    return without_nulls({"role": "tool", "content": content, "tool_call_id": part.get("tool_use_id")})


def result_of(content: Any, reading: Reading) -> Any:
    """A result that is data becomes its JSON, which is what a client would send."""
    if isinstance(content, str):
        return content
    if isinstance(content, list) and content and all(map(_is_part, content)):
        return content_of(content, reading)
    return json.dumps(content, ensure_ascii=False, default=str)


def _is_part(value: Any) -> bool:
    """Data may have a `type` too, as a folder's listing has."""
    if not isinstance(value, dict):
        return False
    if (kind := typed(value).get("type")) in _TEXTS:
        return isinstance(value.get("text") or value.get("value") or value.get("text"), str)
    return kind in _MEDIA and any(key in value for key in ("source", "image_url", kind))
