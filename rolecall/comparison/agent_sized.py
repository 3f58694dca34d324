"""Conversations as large as an agent's, on which a template that cuts or drops input shows it.

Each is large in one way, so that a template that refuses one feature still renders the others.
"""

from collections.abc import Mapping
from functools import cache
from itertools import chain
from typing import Any

from rolecall.conversation import Conversation
from rolecall.io.frozen import FrozenDict
from rolecall.probes import NOW

# Each is just past a round number, in tens or in twos, that a template might keep to.
_TEXT = 2**15
_RESULT = 2**16
_TURNS = 2**7 + 1
_TOOLS = 2**7 + 1
_STEPS = 2**6 + 1
_CALLS_AT_ONCE = 2**5 + 1

_Message = dict[str, Any]
_QUESTION = {"role": "user", "content": "Which orders are late?"}
_FOLLOW_UP = {"role": "user", "content": "Write to those customers."}


@cache
def conversations() -> Mapping[str, Conversation]:
    """By name. They are no part of a bundle's vectors."""
    turns = [
        {"role": role, "content": f"{words} order {number}."}
        for number in range(_TURNS)
        for role, words in (("user", "Look up"), ("assistant", "We have sent"))
    ]
    thinking = {"role": "assistant", "content": "Three are.", "reasoning_content": _text("Thought", _TEXT)}
    steps = ([_calls(number), _result(number)] for number in range(_STEPS))
    at_once = range(_CALLS_AT_ONCE)
    return FrozenDict(
        {
            "very long system prompt": _chat({"role": "system", "content": _text("Rule", _TEXT)}, _QUESTION),
            "very long message": _chat({"role": "user", "content": _text("Order", _TEXT)}),
            "very long reply": _chat(
                _QUESTION, {"role": "assistant", "content": _text("Answer", _TEXT)}, _FOLLOW_UP
            ),
            "very long reasoning": _chat(_QUESTION, thinking),
            "very long arguments": _chat(_QUESTION, _calls(0, query=_text("Term", _TEXT)), tools=1),
            "very long result": _chat(_QUESTION, _calls(0), _result(0, _text("Row", _RESULT)), tools=1),
            "very many turns": _chat(*turns, _FOLLOW_UP),
            "very many tools": _chat(_QUESTION, tools=_TOOLS),
            "very many calls in a row": _chat(_QUESTION, *chain(*steps), tools=1),
            "very many calls at once": _chat(_QUESTION, _calls(*at_once), *map(_result, at_once), tools=1),
        }
    )


def _chat(*messages: _Message, tools: int = 0) -> Conversation:
    is_prompted = messages[-1]["role"] != "assistant"
    listed = [_tool(number) for number in range(tools)] or None
    return Conversation(messages, listed, add_generation_prompt=is_prompted, now=NOW)


def _text(noun: str, size: int) -> str:
    """Over `size` characters, in lines that are all different."""
    rest = "the warehouse confirmed that everything requested is available for collection tomorrow."
    return "\n".join(f"{noun} {number}: {rest}" for number in range(size // len(rest) + 1))


def _tool(number: int) -> dict[str, Any]:
    query = {"type": "string", "description": "What to look for."}
    parameters = {"type": "object", "properties": {"query": query}, "required": ["query"]}
    function = {"name": f"search_{number}", "description": f"Search shop {number}.", "parameters": parameters}
    return {"type": "function", "function": function}


def _calls(*numbers: int, query: str = "") -> _Message:
    calls = [
        {
            "id": _id(number),
            "type": "function",
            "function": {"name": "search_0", "arguments": {"query": query or f"order {number}"}},
        }
        for number in numbers
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls}


def _result(number: int, text: str = "") -> _Message:
    content = text or f"Order {number} is late."
    return {"role": "tool", "content": content, "tool_call_id": _id(number), "name": "search_0"}


def _id(number: int) -> str:
    """Mistral's templates want nine characters."""
    return f"call{number:05}"
