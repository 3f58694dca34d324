"""A quick test that a prompt has all of its messages. It needs no origins.

It takes a small part of the time of the full account, which must still decide whenever this says no.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from json.encoder import encode_basestring
from typing import Any

import msgspec

from rolecall.conversation import REASONING_FIELDS, Conversation
from rolecall.errors import TemplateError

_STAND_IN = re.compile(r"qz\d+zq")
_START, _NEAR = 20, 1000
_PLAIN_FIELDS = frozenset({"role", "content", "name", "tool_call_id", "tool_calls", *REASONING_FIELDS})
_PLAIN_FIELDS |= {"thought", "tool_plan"}


def is_plainly_kept(conversation: Conversation, prompt: str, render: Callable[[Conversation], str]) -> bool:
    """For messages in OpenAI's form. Of the tools, it only shows that the first is written.

    Finding each text in its turn shows that none was cut. But a short one can be there by chance,
    so a second render has a unique word in the place of each.
    """
    if conversation.documents or not _has_in_turn(conversation.messages, prompt):
        return False
    stand_ins, words = _with_stand_ins(conversation)
    try:
        return len(set(_STAND_IN.findall(render(stand_ins)))) == words
    except TemplateError:
        return False


def has_schemas(tools: Sequence[Mapping[str, Any]], prompt: str) -> bool:
    """Whether it has each tool's function as JSON, with every keyword."""
    at, texts = 0, (msgspec.json.format(msgspec.json.encode(tool["function"]), indent=0) for tool in tools)
    return all((at := _end_of(prompt, at, text.decode())) >= 0 for text in texts)


def _has_in_turn(messages: Sequence[Mapping[str, Any]], prompt: str) -> bool:
    at = 0
    for message in messages:
        if type(text := message.get("content") or "") is not str or not message.keys() <= _PLAIN_FIELDS:
            return False
        if (end := _end_of(prompt, at, text.strip())) < 0:
            end = _last_end(prompt, at, text)
        if end >= 0 and "tool_calls" in message:
            ends = [_last_end(prompt, at, each["function"]["arguments"]) for each in message["tool_calls"]]
            end = min(ends) if min(ends) < 0 else max(end, *ends)
        if (at := end) < 0:
            return False
    return True


def _last_end(prompt: str, at: int, value: Any) -> int:
    """Of the keys and values in it, each as it is or as JSON has it. -1 if one is not there."""
    if isinstance(value, str):
        text = value.strip()
        return _end_of(prompt, at, encode_basestring(text)[1:-1], text)
    if not isinstance(value, dict | list):
        return _end_of(prompt, at, json.dumps(value), str(value))
    whole = msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    if (start := prompt.find(whole[:_START], at, at + _NEAR)) >= 0 and prompt.startswith(whole, start):
        return start + len(whole)
    items = [*value, *value.values()] if isinstance(value, dict) else value
    ends = [at, *(_last_end(prompt, at, item) for item in items)]
    return -1 if min(ends) < 0 else max(ends)


def _end_of(prompt: str, at: int, *forms: str) -> int:
    """-1 if none is there. Near places come first, since a search that fails costs a pass over the rest."""
    for stop in (at + _NEAR, len(prompt)):
        for form in forms:
            start = prompt.find(form[:_START], at, stop)
            if start >= 0 and not prompt.startswith(form, start):
                start = prompt.find(form, start, stop + len(form))
            if start >= 0:
                return start + len(form)
    return -1


def _with_stand_ins(conversation: Conversation) -> tuple[Conversation, int]:
    numbers = count()

    def renamed(item: Mapping[str, Any]) -> dict[str, Any]:
        return {**item, "function": {**item["function"], "name": f"qz{next(numbers)}zq"}}

    messages = [dict(each) for each in conversation.messages]
    for message in messages:
        if (text := message.get("content")) and not text.isspace():
            message["content"] = f"qz{next(numbers)}zq"
        if "tool_calls" in message:
            message["tool_calls"] = list(map(renamed, message["tool_calls"]))
    tools = conversation.tools and [renamed(conversation.tools[0])]
    return conversation.changed(messages=messages, tools=tools), next(numbers)
