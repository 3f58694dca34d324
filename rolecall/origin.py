"""Who wrote a character."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple


class Origin(NamedTuple):
    """A template `line`, a `path` into the input such as `messages[2].content`, or unknown.

    `role` is the role of the message that the path lies in.
    """

    kind: Literal["template", "input", "unknown"]
    line: int | None = None
    path: str | None = None
    role: str | None = None


UNKNOWN = Origin("unknown")
# A value that the template may trust, before the line that reads it is known.
TRUSTED = Origin("template")
# The template's text in a plain render, which keeps no lines.
OWN = Origin("template", 0)


class Rendered(NamedTuple):
    """A prompt as spans: `origins[i]` wrote the characters up to `ends[i]`."""

    text: str
    ends: list[int]
    origins: list[Origin]

    @classmethod
    def unknown(cls, text: str) -> Rendered:
        return cls(text, [len(text)], [UNKNOWN])

    def origins_between(self, start: int, end: int) -> list[Origin]:
        first = max(min(bisect_right(self.ends, start), len(self.ends) - 1), 0)
        return self.origins[first : bisect_left(self.ends, end, first) + 1]

    def origin_between(self, start: int, end: int) -> Origin:
        """The one origin to show for a range: input wins, then unknown."""
        origins = self.origins_between(start, end)
        if len(origins) == 1:
            return origins[0]
        return min(origins, key=lambda origin: _PRECEDENCE[origin.kind], default=UNKNOWN)

    def template_spans(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The parts of a range that the template wrote."""
        for index in range(bisect_right(self.ends, start), len(self.ends)):
            if start >= end:
                return
            if self.origins[index].kind == "template":
                yield start, min(end, self.ends[index])
            start = self.ends[index]

    def span_end(self, position: int) -> int:
        index = bisect_right(self.ends, position)
        return self.ends[index] if index < len(self.ends) else position

    def cut(self, end: int) -> Rendered:
        kept = bisect_left(self.ends, end)
        return Rendered(self.text[:end], [*self.ends[:kept], end], self.origins[: kept + 1])


_PRECEDENCE = {"input": 0, "unknown": 1, "template": 2}
_ITEM = re.compile(r"(message|tool|document)s\[(\d+)\]")
_LEADING_PATH = re.compile(_ITEM.pattern + r'(?:\.\w+|\[\d+\]|\["(?:[^"\\]|\\.)*"\])*')
_FIELD = re.compile(r"messages\[\d+\]\.\w+|tools\[\d+\]")


@lru_cache(maxsize=4096)
def field_of(path: str) -> str:
    """The message's field or the tool that a path lies in, such as `messages[2].content`, or nothing."""
    found = _FIELD.match(path)
    return found[0] if found else ""


def place_of(path: str) -> str:
    """Where a path lies, as people count: `messages[2].content` is in "message 3"."""
    if item := _ITEM.match(path):
        return f"{item[1]} {int(item[2]) + 1}"
    name = re.split(r"[.\[]", path, maxsplit=1)[0]
    if not name:
        return "the input"
    return f"the {name}" if name in ("messages", "tools", "documents") else f"the variable {name}"


def place_and_path(path: str) -> str:
    """For a sentence that must be exact: "message 3 (messages[2].content)"."""
    place = place_of(path)
    return f"{place} ({path})" if "[" in path or "." in path else place


def with_place(sentence: str) -> str:
    """One that starts with a path to a message, a tool or a document then starts with its place."""
    if not (path := _LEADING_PATH.match(sentence)):
        return sentence
    return f"{place_of(sentence).capitalize()} ({path[0]}){sentence[path.end() :]}"
