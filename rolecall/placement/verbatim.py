"""Input that a prompt plainly has all of. Most is, and then its pieces need not be placed one by one."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from rolecall.placement.pieces import function_of
from rolecall.placement.written import Written

_DECODER = json.JSONDecoder()
_NO_JSON = object()


def has_text(written: Written, field: str, text: str) -> bool:
    """As it is, or as a JSON string."""
    own = written.fields.get(field, "")
    return text == own or text in own or _json_at(own, 0)[0] == text


def has_tools(written: Written, tools: Sequence[Mapping[str, Any]]) -> bool:
    return _json_at(written.fields.get("", ""), 0)[0] == tools


def has_tool(written: Written, tool: Mapping[str, Any], number: int) -> bool:
    return _json_at(written.fields.get(f"tools[{number}]", ""), 0)[0] in (tool, function_of(tool))


def has_calls(written: Written, calls: object, index: int) -> bool:
    """Whether their text has each name with its arguments, in order, and nothing between but IDs."""
    if type(calls) is not list or not all(type(call) is dict for call in calls):
        return False
    text, at = written.fields.get(f"messages[{index}].tool_calls", ""), 0
    for call in calls:
        function = function_of(call)
        name, call_id = function.get("name"), call.get("id")
        if type(call_id) is str and text.startswith(call_id, at):
            at += len(call_id)
        if type(name) is not str or not text.startswith(name, at):
            return False
        at = _after_arguments(text, at + len(name), function.get("arguments"))
        if at < 0:
            return False
        if type(call_id) is str and text.startswith(call_id, at):
            at += len(call_id)
    return True


def _after_arguments(text: str, at: int, arguments: object) -> int:
    """They may be as they were given, or JSON, or each name with its text. Otherwise this is -1."""
    if type(arguments) is str:
        return at + len(arguments) if text.startswith(arguments, at) else -1
    if type(arguments) is not dict:
        return -1
    value, end = _json_at(text, at)
    if value == arguments:
        return end
    for key, given in arguments.items():
        if type(given) is not str or not text.startswith(pair := f"{key}{given}", at):
            return -1
        at += len(pair)
    return at


def _json_at(text: str, at: int) -> tuple[object, int]:
    try:
        return _DECODER.raw_decode(text, at) if text.startswith(("{", "[", '"'), at) else (_NO_JSON, at)
    except ValueError, RecursionError:
        return _NO_JSON, at
