"""OpenAI's messages, as a template takes them.

The reader of datasets and logs is not used here. It finds calls and results in a message's text,
and in a live request that text may be a stranger's.
"""

from itertools import groupby
from typing import Any

import msgspec

from rolecall.gateway.errors import invalid, unsupported
from rolecall.gateway.request import not_json
from rolecall.replies.samples import Message
from rolecall.requests.notes import is_bookkeeping, says_nothing

_ROLES = ("system", "developer", "user", "assistant", "tool")
_READ = frozenset({"role", "content", "name", "tool_call_id"})
# Clients send a reply back as they got it, with what their SDK added.
_OF_REPLIES = _READ | {"tool_calls", "reasoning_content", "reasoning", "refusal", "prefix"}
_OF_REPLIES |= {"annotations", "parsed", "reasoning_details", "provider_specific_fields"}
_arguments = msgspec.json.Decoder(dict[str, Any])


class Messages:
    """`joined` has the parts of each text that had several."""

    def __init__(self, raw: msgspec.Raw) -> None:
        try:
            given = msgspec.json.decode(raw)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise not_json(error) from None
        if not isinstance(given, list) or not given:
            raise invalid("messages", "must be a list of at least one message.")
        self.joined: list[list[str]] = []
        self.read = _in_order_of_calls([self._message(each, index) for index, each in enumerate(given)])
        self.is_prefix = given[-1].get("prefix") is True

    def _message(self, given: Any, index: int) -> Message:
        path = f"messages[{index}]"
        if not isinstance(given, dict) or (role := given.get("role")) not in _ROLES:
            raise invalid(f"{path}.role", f"must be one of {', '.join(_ROLES)}.")
        is_reply = role == "assistant"
        for key in given.keys() - (_OF_REPLIES if is_reply else _READ):
            if not says_nothing(key, given[key]) and not is_bookkeeping(key[:60]):
                raise unsupported(f"{path}.{key:.60}", f"A message of the role {role} has no such field.")
        content = given.get("content")
        if content is None and is_reply:
            content = given.get("refusal") or ""
        message = {"role": role, "content": content if type(content) is str else self._text(content, path)}
        for key in ("name", "tool_call_id"):
            if value := given.get(key):
                message[key] = _string(value, f"{path}.{key}")
        if reasoning := given.get("reasoning_content") or given.get("reasoning"):
            message["reasoning_content"] = _string(reasoning, f"{path}.reasoning_content")
        if calls := given.get("tool_calls"):
            if not isinstance(calls, list):
                raise invalid(f"{path}.tool_calls", "must be a list.")
            message["tool_calls"] = [_call(each, f"{path}.tool_calls[{n}]") for n, each in enumerate(calls)]
        return message

    def _text(self, parts: Any, path: str) -> str:
        if not isinstance(parts, list):
            raise invalid(f"{path}.content", "must be text, or a list of text parts.")
        texts = []
        for index, part in enumerate(parts):
            place, kind = f"{path}.content[{index}]", part.get("type") if isinstance(part, dict) else None
            if kind not in ("text", "refusal"):
                raise unsupported(place, f"Only text can be sent as token IDs, and its type is {kind!r:.60}.")
            texts.append(_string(part.get(kind), f"{place}.{kind}"))
        self.joined += [texts] * (len(texts) > 1)
        return "\n".join(texts)


def _string(value: Any, path: str) -> str:
    if not isinstance(value, str):
        raise invalid(path, "must be text.")
    return value


def _call(given: Any, path: str) -> dict[str, Any]:
    function = given.get("function") if isinstance(given, dict) else None
    if not isinstance(function, dict):
        raise invalid(path, "must be a call of a `function`.")
    arguments = function.get("arguments") or {}
    try:
        arguments = arguments if isinstance(arguments, dict) else _arguments.decode(arguments)
    except msgspec.DecodeError, TypeError, RecursionError:
        raise invalid(f"{path}.function.arguments", "must be a JSON object.") from None
    name = _string(function.get("name"), f"{path}.function.name")
    call = {"type": "function", "function": {"name": name, "arguments": arguments}}
    return {"id": _string(given["id"], f"{path}.id"), **call} if given.get("id") else call


def _in_order_of_calls(messages: list[Message]) -> list[Message]:
    """Most templates write no ID, so only its place tells the model which call a result answers."""
    ordered: list[Message] = []
    for is_result, group in groupby(messages, lambda each: each["role"] == "tool"):
        run = list(group)
        if is_result and ordered and "tool_calls" in ordered[-1]:
            places = {call.get("id"): place for place, call in enumerate(ordered[-1]["tool_calls"])}
            if len(run) < len(ordered[-1]["tool_calls"]):
                raise invalid(
                    f"messages[{len(ordered) - 1}].tool_calls", "has a call that no tool message answers."
                )
            run.sort(key=lambda each: places.get(each.get("tool_call_id"), len(places)))
        ordered += run
    return ordered
