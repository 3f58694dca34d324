"""What the parser gives: a reply, and the deltas that add up to it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Finish = Literal["stop", "tool_calls", "length"]
DeltaKind = Literal["reasoning", "content", "call", "arguments", "called", "dropped"]
PartKind = Literal["reasoning", "content", "name", "arguments", "unread"]
ProblemKind = Literal[
    "cut-off-call",
    "broken-call",
    "unclosed-call",
    "unknown-tool",
    "unclosed-reasoning",
    "text-after-call",
    "text-after-stop",
    "stray-token",
    "unknown-id",
    "unsupported",
]


class Delta(NamedTuple):
    """More `reasoning` or `content`, or news of the call at `index`.

    A `call` has the tool's name, and its `arguments` add up to a JSON object. It ends with `called`, which
    has its ID, or with `dropped`: then it was no call, its text follows as content, and its index is free.
    """

    kind: DeltaKind
    text: str
    index: int | None = None  # type: ignore[assignment]


class Problem(NamedTuple):
    """What was not understood. `start` and `end` are offsets in the reply's `text`."""

    kind: ProblemKind
    message: str
    start: int
    end: int

    def __str__(self) -> str:
        return self.message


class Part(NamedTuple):
    """Characters of the reply's `text`. What lies between two parts belongs to the format."""

    kind: PartKind
    start: int
    end: int


@dataclass(frozen=True)
class Reply:
    """What a model wrote. `text` is all of it, from any start that the prompt wrote through the stop."""

    message: dict[str, Any]
    finish: Finish
    problems: list[Problem]
    text: str = field(repr=False)
    parts: list[Part] = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        problems = [problem._asdict() for problem in self.problems]
        return {"message": self.message, "finish": self.finish, "problems": problems}
