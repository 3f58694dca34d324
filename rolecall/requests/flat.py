"""Rows that keep their prompt and their answer in columns of their own."""

import re
from typing import Any

from rolecall import limits
from rolecall.errors import ConversationError
from rolecall.requests.notes import Reading, is_empty
from rolecall.requests.parts import Message
from rolecall.requests.speakers import speaker_key
from rolecall.requests.turns import messages_of
from rolecall.requests.values import text_of, unquoted

Fields = dict[str, Any]

_QUOTED = re.compile(r"""\s*\[\s*\{\s*["'](.*?["'])??(role|from|type)["']\s*:""", re.DOTALL)
_QUOTED_TEXT_PARTS = re.compile(r"""\s*\[\s*\{\s*["']type["']\s*:\s*["']text["']""")
_QUOTED_MESSAGES = re.compile(r"""\s*\[\s*\{\s*["'].*?\brole["']\s*:""", re.DOTALL)


def alpaca(fields: Fields) -> list[Message]:
    return [*instructed(fields), {"role": "assistant", "content": text_of(fields["output"], "output")}]


def instructed(fields: Fields) -> list[Message]:
    asked = [text_of(fields.get(key, ""), key) for key in ("instruction", "input")]
    return [*history(fields), {"role": "user", "content": "\n".join(filter(None, asked))}]


def history(fields: Fields) -> list[Message]:
    if not (pairs := unquoted(fields.get("history"), "history")):
        return []
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise ConversationError("history must be a list of [instruction, output] pairs.")
    limits.MESSAGES.check(2 * len(pairs))
    return [
        {"role": role, "content": text_of(text, "An item of history")}
        for pair in pairs
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]


def prompt_completion(fields: Fields, reading: Reading) -> list[Message]:
    prompt = untrained(side(fields["prompt"], "prompt", "user", reading))
    return [*history(fields), *prompt, *side(fields["completion"], "completion", "assistant", reading)]


def untrained(messages: list[Message]) -> list[Message]:
    return [each | {"weight": 0} if each.get("role") == "assistant" else each for each in messages]


def side(value: Any, column: str, role: str, reading: Reading) -> list[Message]:
    if isinstance(value, list) or speaker_key(value):
        return messages_of(value if isinstance(value, list) else [value], column, reading)
    return [{"role": role, "content": text_of(value, column)}]


def with_lists(fields: Fields) -> Fields:
    """Only beside a prompt of messages is a completion read as messages: a reply may well be JSON."""
    if isinstance(system := fields.get("system"), str) and _QUOTED_TEXT_PARTS.match(system):
        fields = fields | {"system": unquoted(system, "system")}
    for key in ("prompt", "completion"):
        if isinstance(fields.get(key), str):
            if not _QUOTED_MESSAGES.match(fields[key]):
                break
            fields = fields | {key: unquoted(fields[key], key)}
    return fields


def is_responses(fields: Fields) -> bool:
    """A body of OpenAI's Responses API, perhaps with the `output` that answered it."""
    if "input_items" not in fields or fields.keys() & {"messages", "instruction", "prompt", "chosen"}:
        return False
    if "output_items" in fields:
        return _is_list(fields["output_items"])
    return _is_list(fields["input_items"]) or bool(fields.keys() & {"model", "instructions", "tools"})


def _is_list(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_QUOTED.match(value[:2000]))
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def responses(fields: Fields, reading: Reading) -> list[Message]:
    if fields.get("previous_response_id"):
        reading.note("doubtful", "The turns that 'previous_response_id' stands for are not in the row.")
    given, output = fields["input_items"], unquoted(fields.get("output_items"), "output")
    asked = side(unquoted(given, "input") if _is_list(given) else given, "input", "user", reading)
    messages = asked + (messages_of(output, "output", reading) if output else [])
    if is_empty(instructions := fields.get("instructions")):
        return messages
    return messages_of([{"role": "system", "content": instructions}], "instructions", reading) + messages
