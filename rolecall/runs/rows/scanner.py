"""Finds where JSON values end in a stream, without parsing them or holding more than one.

Not ijson (3.6): one row with a NaN, a missing comma or a Latin-1 byte ends its reading of the whole file.
It also turns half an emoji into "?", and drops a repeated key, with no error. It was only a fifth faster.
"""

import re

from rolecall.runs.rows.source import Text

_SPACE = re.compile(r"[\s\ufeff]*+")
_SCALAR = re.compile(r'[^\s,:"\[\]{}]*+')
_IN_STRING = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
_TO_BRACKET = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+', re.DOTALL)


class BrokenJSONError(Exception):
    """There is no telling where the next value starts."""


class Scanner:
    def __init__(self, file: Text) -> None:
        self._file = file
        self._text = ""
        self._place = 0
        self._start: int | None = None

    def peek(self) -> str:
        """The next character that is not space. Empty at the end."""
        while not (character := self._skip(_SPACE)) and self._more():
            pass
        return character

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._place += found
        return found

    def value(self) -> str | None:
        """The next value's text, or None if it is over the limit."""
        first = self.peek()
        if first in ",:]}":
            raise BrokenJSONError(f"there is a stray {first!r}" if first else "it is cut short")
        self._start = self._place
        if first == '"':
            self._pass_string()
        elif first in "[{":
            self._pass_brackets()
        else:
            while not self._skip(_SCALAR) and self._more():
                pass
        start, self._start = self._start, None
        return None if start is None else self._text[start : self._place]

    def _pass_string(self) -> None:
        self._place += 1
        while self._skip(_IN_STRING) != '"':
            self._need_more()
        self._place += 1

    def _pass_brackets(self) -> None:
        depth = 0
        while True:
            character = self._skip(_TO_BRACKET)
            if not character:
                self._need_more()
            elif character == '"':
                self._pass_string()
            else:
                self._place += 1
                depth += 1 if character in "[{" else -1
                if not depth:
                    return

    def _skip(self, pattern: re.Pattern[str]) -> str:
        if match := pattern.match(self._text, self._place):
            self._place = match.end()
        return self._text[self._place : self._place + 1]

    def _need_more(self) -> None:
        if not self._more():
            raise BrokenJSONError("it is cut short, or a quote or bracket in this row is not closed")

    def _more(self) -> bool:
        if self._start is not None and self._place - self._start > self._file.limit:
            self._start = None
        kept = self._place if self._start is None else self._start
        chunk = self._file.chunk()
        self._text = self._text[kept:] + chunk
        self._place -= kept
        if self._start is not None:
            self._start = 0
        return bool(chunk)
