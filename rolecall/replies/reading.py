"""What has been read of one reply so far."""

import hashlib
import string
from typing import Any

from rolecall.replies.grammar import Grammar
from rolecall.replies.marks import TOKEN
from rolecall.replies.reply import Delta, Finish, Part, PartKind, Problem, ProblemKind, Reply
from rolecall.replies.tape import Tape
from rolecall.replies.tools import Tools

_MOST_PROBLEMS = 100
_ID_CHARACTERS = string.digits + string.ascii_letters
_ID_LENGTH = 9  # The strictest templates take exactly nine letters or digits.
_new = tuple.__new__


class Reading:
    def __init__(self, grammar: Grammar, tools: Tools, seed: bytes = b"") -> None:
        """`seed` tells this prompt from others, so that the calls of a conversation get different IDs."""
        self.grammar, self.tools, self.tape = grammar, tools, Tape()
        self.deltas: list[Delta] = []
        self.calls: list[dict[str, Any]] = []
        self.parts: list[Part] = []
        self.problems: list[Problem] = []
        self.unclosed = ""  # What would close the part that the reply ended in.
        self._seed, self._plain = seed, grammar.marks.plain
        self._content: list[str] = []
        self._reasoning: list[str] = []

    @property
    def has_content(self) -> bool:
        return bool(self._content)

    def content(self, text: str) -> None:
        text = text if text.isascii() else self._plain(text)
        self._content.append(text)
        self.deltas.append(_new(Delta, ("content", text, None)))

    def reasoning(self, text: str) -> None:
        text = text if text.isascii() else self._plain(text)
        self._reasoning.append(text)
        self.deltas.append(_new(Delta, ("reasoning", text, None)))

    def call(self, name: str, arguments: dict[str, Any], written_id: str | None) -> None:
        call_id = written_id or self._new_id(f"{name} {arguments!a}")
        self.deltas.append(Delta("called", call_id, len(self.calls)))
        function = {"name": name, "arguments": arguments}
        self.calls.append({"id": call_id, "type": "function", "function": function})

    def part(self, kind: PartKind, start: int, end: int) -> None:
        if start < end:
            self.parts.append(Part(kind, start, end))

    def problem(self, kind: ProblemKind, message: str, start: int, end: int) -> None:
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(Problem(kind, message, start, end))

    def reply(self, after: str = "") -> Reply:
        """`after` is the stop and all that follows it."""
        marked = self.tape.whole()
        self._note_stray_tokens(marked)
        message: dict[str, Any] = {"role": "assistant", "content": "".join(self._content)}
        if self._reasoning:
            message["reasoning_content"] = "".join(self._reasoning)
        if self.calls:
            message["tool_calls"] = self.calls
        finish: Finish = "length" if not self.tape.stopped else "tool_calls" if self.calls else "stop"
        problems = sorted(self.problems, key=lambda problem: problem.start)
        parts = sorted(self.parts, key=lambda part: part.start)
        return Reply(message, finish, problems, self._plain(marked + after), parts)

    def _note_stray_tokens(self, marked: str) -> None:
        """Reasoning may talk of the format's own tokens."""
        for kind, start, end in self.parts:
            for found in TOKEN.finditer(marked, start, end) if kind in ("content", "reasoning") else ():
                token = self.grammar.marks.token_at(marked, found.start())
                if kind == "content" or token not in self.grammar.spelling:
                    said = f"The {'text' if kind == 'content' else kind} holds the control token {token}"
                    place = found.start(), found.start() + len(token)
                    self.problem("stray-token", f"{said}, which the format does not have there.", *place)

    def _new_id(self, call: str) -> str:
        hashed = hashlib.blake2b(self._seed + f"{len(self.calls)} {call}".encode(), digest_size=_ID_LENGTH)
        return "".join(_ID_CHARACTERS[byte % len(_ID_CHARACTERS)] for byte in hashed.digest())
