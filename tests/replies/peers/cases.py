"""Replies that every family is given: good ones, and the same with a fault put in."""

from collections.abc import Callable
from typing import Any, NamedTuple

THOUGHT, TEXT, AFTER = "Ask the tool first.", "Let me look.", "That is all."
_TYPES = {"city": "string", "zip": "string", "days": "integer", "share": "number", "exact": "boolean"}
_PROPERTIES = {key: {"type": kind, "description": "A value."} for key, kind in _TYPES.items()} | {
    "tags": {"type": "array", "description": "A list.", "items": {"type": "string"}},
    "place": {"type": "object", "description": "An object.", "properties": {}},
}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": "Looks it up.",
            "parameters": {"type": "object", "properties": properties},
        },
    }
    for name, properties in {"weather": _PROPERTIES, "clock": {}}.items()
]
CALL = ("weather", {"city": "Old Town Oslo"})


class Read(NamedTuple):
    """A message, less the IDs of its calls."""

    text: str = ""
    reasoning: str = ""
    calls: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, message):
        functions = [call["function"] for call in message.get("tool_calls", ())]
        return cls(
            message.get("content") or "",
            message.get("reasoning_content") or message.get("thinking") or "",
            tuple((each["name"], each.get("arguments") or {}) for each in functions),
        )

    def trimmed(self):
        return self._replace(text=self.text.strip(), reasoning=self.reasoning.strip())

    def message(self):
        calls = [
            {"id": f"call{index:05}", "type": "function", "function": {"name": name, "arguments": arguments}}
            for index, (name, arguments) in enumerate(self.calls)
        ]
        fields = {"reasoning_content": self.reasoning, "thinking": self.reasoning, "tool_calls": calls}
        return {"role": "assistant", "content": self.text} | {key: it for key, it in fields.items() if it}


class Case(NamedTuple):
    meant: Read
    spoil: Callable[[str, str], str | None] | None = None
    """From what the template writes and its stop, to what the model wrote. None if it does not apply."""


def _calls(**arguments):
    return Read(calls=(("weather", arguments),))


def _cut_after(word):
    return lambda text, stop: text[: text.index(word) + len(word)]


def _changed(old, new):
    return lambda text, stop: text.replace(old, new) + stop if old in text else None


def _unclosed(text, stop):
    closer = next((each for each in ("</think>", "<channel|>") if each in text), None)
    return closer and text.replace(closer, "") + stop


def _text_after(text, stop):
    """Where the stop is the call's own end, nothing can stand between them."""
    return None if text.endswith(("}", "<|end_message|>")) else text + AFTER + stop


GOOD = {
    "text": Case(Read('It is "cold": -3 °C in 東京.\n\nTake a coat.')),
    "reasoning": Case(Read(TEXT, THOUGHT)),
    "call": Case(Read(calls=(CALL,))),
    "text and call": Case(Read(TEXT, calls=(CALL,))),
    "reasoning and call": Case(Read(reasoning=THOUGHT, calls=(CALL,))),
    "parallel calls": Case(Read(calls=(CALL, ("weather", {"city": "Rome"})))),
    "no arguments": Case(Read(calls=(("clock", {}),))),
    "typed values": Case(_calls(days=3, exact=False, share=0.5, zip="1042")),
    "nested values": Case(_calls(place={"at": {"x": [1, 2.5]}, "near": True}, tags=["a b", "c"])),
    "quotes": Case(_calls(city='Saint-Jean-d\'Angély, "東京"\nC:\\new')),
    "indented value": Case(_calls(city="    pass\n")),
}
BAD = {
    "cut in reasoning": Case(Read(TEXT, THOUGHT), _cut_after("Ask the")),
    "cut in text": Case(Read(TEXT), _cut_after("Let me")),
    "cut in a call": Case(Read(calls=(CALL,)), _cut_after("Old Town")),
    "broken JSON": Case(Read(calls=(CALL,)), _changed('"city":', '"city"')),
    "unknown tool": Case(Read(calls=(CALL,)), _changed("weather", "climate")),
    "call in reasoning": Case(Read(reasoning=THOUGHT, calls=(CALL,)), _unclosed),
    "text after a call": Case(Read(calls=(CALL,)), _text_after),
}
CASES = GOOD | BAD
