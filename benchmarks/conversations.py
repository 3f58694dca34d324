"""The conversations that encoding is timed on. No text comes twice, except in a chat that grows."""

import random
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from benchmarks.real_text import real_text

Body = dict[str, Any]

# The peers would parse a control token in the input, and so give other IDs.
_MARKER = re.compile(r"<[|｜]|\|>|</?(?:s|unk|pad|bos|eos|think|tool\w*|\w+_of_\w+)>|\[/?[A-Z_]{3,}\]")


@cache
def _text() -> str:
    """Prose, with a fifth of code and a little that is not in Latin letters."""
    found = real_text(45_000_000)
    pieces = [*dict.fromkeys(found["prose"]), *found["code"][::5], *found["non-Latin"][::50]]
    random.Random(0).shuffle(pieces)
    return "".join(piece for piece in pieces if not _MARKER.search(piece))


class Maker:
    def __init__(self) -> None:
        self._used = 0

    def text(self, size: int) -> str:
        self._used += size
        if self._used > len(_text()):
            raise SystemExit("This Python has too little text installed for so many rounds.")
        return _text()[self._used - size : self._used].strip() or "?"

    def chat(self, turns: int, size: int) -> Body:
        roles = [("user", "assistant")[index % 2] for index in range(turns)]
        return {"messages": [{"role": role, "content": self.text(size)} for role in roles]}

    def agent(self, calls: int) -> Body:
        opening = [
            {"role": "system", "content": self.text(2000)},
            {"role": "user", "content": self.text(400)},
        ]
        steps = [message for number in range(calls) for message in self.step(number)]
        return {"messages": opening + steps, "tools": list(map(self._tool, range(40)))}

    def step(self, number: int) -> list[Body]:
        arguments = {"field_0": self.text(80), "field_1": self.text(30)}
        function, call_id = {"name": f"tool_{number % 40}", "arguments": arguments}, f"call{number:05}"
        call = {"id": call_id, "type": "function", "function": function}
        return [
            {"role": "assistant", "content": self.text(150), "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": self.text(2000)},
        ]

    def growing(self, rounds: int, calls: int = 99) -> Iterator[Body]:
        body = self.agent(calls)
        for number in range(calls, calls + rounds):
            body["messages"] += self.step(number)
            yield body

    def _tool(self, number: int) -> Body:
        fields = {f"field_{each}": {"type": "string", "description": self.text(100)} for each in range(5)}
        schema = {"type": "object", "properties": fields, "required": ["field_0", "field_1"]}
        function = {"name": f"tool_{number}", "description": self.text(300), "parameters": schema}
        return {"type": "function", "function": function}


KINDS: dict[str, Callable[[Maker, int], Iterator[Body]]] = {
    "One short turn": lambda maker, rounds: (maker.chat(1, 80) for _ in range(20 * rounds)),
    "New chat": lambda maker, rounds: (maker.chat(9, 800) for _ in range(5 * rounds)),
    "New agent chat": lambda maker, rounds: (maker.agent(50) for _ in range(rounds)),
    "Growing agent chat": Maker.growing,
}
