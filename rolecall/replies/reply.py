"""What the parser gives: a reply, and the deltas that add up to it."""

from collections.abc import Iterator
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

    def pieces(self, with_problems: bool = False) -> Iterator[tuple[str, str]]:
        """All of `text`, each piece with its part's kind or `format`. A `problem` holds its number."""
        numbered = enumerate(self.problems if with_problems else (), 1)
        marks = [(problem.start, str(number)) for number, problem in numbered][::-1]
        parts, at = [*self.parts, Part("content", len(self.text), len(self.text))], 0
        for kind, end in (pair for each in parts for pair in (("format", each.start), (each.kind, each.end))):
            while at < end:
                while marks and marks[-1][0] <= at:
                    yield "problem", marks.pop()[1]
                stop = min(end, marks[-1][0]) if marks else end
                yield kind, self.text[at:stop]
                at = stop
        yield from (("problem", number) for _, number in reversed(marks))

    def to_json(self) -> dict[str, Any]:
        problems = [problem._asdict() for problem in self.problems]
        return {"message": self.message, "finish": self.finish, "problems": problems}
