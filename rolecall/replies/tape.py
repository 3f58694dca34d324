"""A reply's marked text as it arrives.

Its readers are generators that yield while they wait for more. What they decide depends only on the text,
so every way of cutting a reply gives the same result.
"""

import re
from collections.abc import Callable, Generator

from rolecall.io.prefixes import shared_length
from rolecall.replies.marks import CUT, ENDS, STOP
from rolecall.replies.patterns import Ends, Pattern

type Waits[Result] = Generator[None, None, Result]
Sink = Callable[[str], None]

_NOT_SPACE = re.compile(r"\S").search


class UnreadableError(Exception):
    """The text is not what the format has here. The argument says what was expected."""


class Tape:
    def __init__(self) -> None:
        self.text, self.at = "", 0
        self.ended = self.stopped = False
        self.ran_out = False  # Something would have matched, had the reply gone on.
        self.matched_from = 0  # The position of offset 0 in the last match.
        self._base = 0
        self._read: list[str] = []

    @property
    def position(self) -> int:
        return self._base + self.at

    @property
    def size(self) -> int:
        return self._base + len(self.text) - self.ended

    def add(self, more: str) -> None:
        if at := self.at:
            self._read.append(self.text[:at])
            self._base += at
            self.text, self.at = self.text[at:] + more, 0
        else:
            self.text += more

    def end(self, stopped: bool) -> None:
        self.add(STOP if stopped else CUT)
        self.ended, self.stopped = True, stopped

    def whole(self) -> str:
        return "".join([*self._read, self.text])[: self.size]

    def rewind(self, position: int) -> None:
        pieces = [self.text]
        while self._base > position:
            pieces.append(self._read.pop())
            self._base -= len(pieces[-1])
        self.text, self.at = "".join(reversed(pieces)), position - self._base

    def advance(self, position: int) -> str:
        """The text up to a position that has been seen."""
        start, self.at = self.at, position - self._base
        return self.text[start : self.at]

    def peek(self, pattern: Pattern, skip: int = 0) -> Waits[re.Match[str] | None]:
        while True:
            text, at = self.text, self.at + skip
            found = pattern.whole.match(text, at)
            if found and (found.end() < len(text) or not pattern.ends_in_slot):
                self.matched_from = self._base
                return found
            if self.ended:
                self.ran_out = self.ran_out or bool(pattern.begun.match(text, at, len(text) - 1))
                return None
            if not pattern.begun.match(text, at):
                return None
            yield

    def take(self, pattern: Pattern) -> Waits[re.Match[str] | None]:
        """Also takes as much of the pattern's own closing whitespace as follows."""
        if found := (yield from self.peek(pattern)):
            self.at = found.end()
            yield from self.pad(pattern.after)
        return found

    def expect(self, pattern: Pattern) -> Waits[re.Match[str]]:
        if not (found := (yield from self.take(pattern))):
            raise UnreadableError(f"`{pattern.text}`")
        return found

    def pad(self, whitespace: str) -> Waits[None]:
        for character in whitespace:
            while self.at == len(self.text):
                yield
            if self.text[self.at] != character:
                return
            self.at += 1

    def next(self) -> Waits[str]:
        """Skips whitespace, and shows the character after it."""
        while not (found := _NOT_SPACE(self.text, self.at)):
            self.at = len(self.text)
            yield
        self.at = found.start()
        self.ran_out = self.ran_out or found[0] in ENDS
        return found[0]

    def run(self, pattern: re.Pattern[str]) -> Waits[str]:
        """Takes a bounded run of characters, once it is known to be over."""
        while (found := pattern.match(self.text, self.at)) and found.end() == len(self.text):
            yield
        self.at = found.end() if found else self.at
        self.ran_out = self.ran_out or self.text[self.at] in ENDS
        return found[0] if found else ""

    def until(self, ends: Ends, sink: Sink) -> Waits[Pattern | None]:
        """Passes text on, up to one of the ends or to that of the reply. It stays before the end."""
        skip, search, held = 0, ends.search, ends.held
        while True:
            text, at = self.text, self.at
            found = search(text, at + skip)
            edge = certain = found.start() if found else len(text)
            if held and text[edge - 1 : edge].isspace():
                while certain > at and edge - certain < held and text[certain - 1].isspace():
                    certain -= 1
            if certain > at:
                sink(text[at:certain])
                self.at = certain
            skip = edge - certain
            if not found:
                yield
            elif text[edge] in ENDS:
                self._pass_on(skip, ends.last if self.stopped else "", sink)
                self.at = edge
                return None
            else:
                for pattern in ends.patterns:
                    if (yield from self.peek(pattern, skip)):
                        self._pass_on(skip, pattern.before, sink)
                        return pattern
                skip += 1

    def _pass_on(self, count: int, padding: str, sink: Sink) -> None:
        """The whitespace that was held, less what belongs to the format."""
        held = self.text[self.at : self.at + count]
        if kept := held[: count - shared_length(held[::-1], padding[::-1])]:
            sink(kept)
            self.at += len(kept)


def completed[Result](reader: Waits[Result]) -> Result:
    """Runs a reader on a tape that has ended."""
    try:
        while True:
            next(reader)
    except StopIteration as stop:
        result: Result = stop.value
        return result
