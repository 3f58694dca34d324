"""Values in JSON, in Python or with a template's own quotes, passed on as JSON while they arrive."""

import json
import math
import re
from collections.abc import Callable
from json.encoder import encode_basestring
from typing import Any

from rolecall.io.text import lone_surrogate
from rolecall.replies.marks import ENDS, SURROGATES, Marks
from rolecall.replies.patterns import Ends, Pattern
from rolecall.replies.tape import Sink, Tape, UnreadableError, Waits, completed

DEEPEST = 48
_WORDS = {"true": "true", "false": "false", "null": "null", "none": "null"}
_WORD = re.compile(r"[\w.+-]{0,400}+")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?", re.ASCII).fullmatch
_BARE_KEY = re.compile(rf"[^:{{}}\n{SURROGATES}]{{0,256}}+")
_AS_IN_JSON = re.compile(rf"""(?:[^"'\\\0-\x1f{SURROGATES}]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{{4}})++""").match
_BEGUN_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]?|u[0-9a-fA-F]{0,3}|U[0-9a-fA-F]{0,7})?\Z").match
_PYTHON_ESCAPE = re.compile(r"\\(?:'|x([0-9a-fA-F]{2})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}))").match
_CLOSERS = {"[": "]", "(": ")"}


class Literals:
    def __init__(self, marks: Marks, quote: str = "", is_python: bool = False) -> None:
        """Python keeps a backslash that begins no escape. In JSON it casts doubt on the others."""
        self._plain, self._is_python = marks.plain, is_python
        self._quote = Pattern(quote, marks)
        self._in_quotes = Ends([self._quote])

    def escaped(self, text: str) -> str:
        return encode_basestring(self._plain(text))[1:-1]

    def value(self, tape: Tape, out: Sink, depth: int = 0) -> Waits[None]:
        if depth > DEEPEST:
            raise UnreadableError(f"a value with at most {DEEPEST} levels")
        first = yield from tape.next()
        if first == "{":
            out("{")
            yield from self.members(tape, lambda key, count: self._member(tape, out, key, count, depth))
            out("}")
        elif first in _CLOSERS:
            yield from self._list(tape, out, _CLOSERS[first], depth)
        elif not (yield from self._string(tape, out)):
            word = yield from tape.run(_WORD)
            if not (_NUMBER(word) or word.lower() in _WORDS):
                tape.rewind(tape.position - len(word))
                raise UnreadableError("a value")
            out(_WORDS.get(word.lower(), word))

    def read(self, tape: Tape) -> Waits[Any]:
        pieces: list[str] = []
        yield from self.value(tape, pieces.append)
        return loaded("".join(pieces))

    def of(self, text: str) -> Any:
        """The value that a whole text holds."""
        tape = tape_of(text)
        value = completed(self.read(tape))
        if completed(tape.next()) not in ENDS:
            raise UnreadableError("one value")
        return value

    def members(self, tape: Tape, member: Callable[[str, int], Waits[None]]) -> Waits[None]:
        """Reads an object. `member` gets each key with its index, and reads the value."""
        yield from _expect(tape, "{")
        count = 0
        while (yield from tape.next()) != "}":
            if count:
                yield from _expect(tape, ",", "`,` or `}`")
            key = yield from self._key(tape)
            yield from _expect(tape, ":")
            yield from member(key, count)
            count += 1
        tape.at += 1

    def _member(self, tape: Tape, out: Sink, key: str, count: int, depth: int) -> Waits[None]:
        out(f"{', ' * bool(count)}{encode_basestring(key)}: ")
        yield from self.value(tape, out, depth + 1)

    def _key(self, tape: Tape) -> Waits[str]:
        pieces: list[str] = []
        yield from tape.next()
        if (yield from self._string(tape, pieces.append)):
            return str(loaded("".join(pieces)))
        if self._quote and (bare := (yield from tape.run(_BARE_KEY)).strip()):
            return bare
        raise UnreadableError("a key" if self._quote else "a key in quotes")

    def _list(self, tape: Tape, out: Sink, closer: str, depth: int) -> Waits[None]:
        tape.at += 1
        out("[")
        is_first = True
        while (yield from tape.next()) != closer:
            if not is_first:
                yield from _expect(tape, ",", f"`,` or `{closer}`")
                out(", ")
            yield from self.value(tape, out, depth + 1)
            is_first = False
        tape.at += 1
        out("]")

    def _string(self, tape: Tape, out: Sink) -> Waits[bool]:
        """False if none starts here."""
        if self._quote and (yield from tape.take(self._quote)):
            out('"')
            yield from tape.until(self._in_quotes, lambda text: out(self.escaped(text)))
            yield from tape.expect(self._quote)
        elif (quote := tape.text[tape.at]) in "\"'":
            tape.at += 1
            out('"')
            yield from self._escaped_up_to(quote, tape, out)
        else:
            return False
        out('"')
        return True

    def _escaped_up_to(self, quote: str, tape: Tape, out: Sink) -> Waits[None]:
        while True:
            text, at = tape.text, tape.at
            if found := _AS_IN_JSON(text, at):
                out(found[0])
                at = tape.at = found.end()
            if at == len(text) or _BEGUN_ESCAPE(text, at):
                yield
            elif found := _PYTHON_ESCAPE(text, at):
                code = found[1] or found[2]
                out(json.dumps(chr(int(code, 16)))[1:-1] if code else "'")
                tape.at = found.end()
            elif text[at] in ENDS:
                tape.ran_out = True
                raise UnreadableError(f"the `{quote}` that ends a string")
            elif text[at] == "\\" and quote == '"' and not self._is_python:
                tape.ran_out = tape.ended and bool(_BEGUN_ESCAPE(text, at, len(text) - 1))
                raise UnreadableError("an escape that JSON has, or two backslashes")
            else:
                tape.at += 1
                if text[at] == quote:
                    return
                out(self.escaped(text[at]))


def tape_of(text: str) -> Tape:
    tape = Tape()
    tape.add(text)
    tape.end(stopped=True)
    return tape


def loaded(text: str) -> Any:
    """Only what a conversation can hold, and with no value lost to a key that comes twice."""
    value = _DECODER.decode(text)
    if "\\ud" in text.lower() and lone_surrogate(json.dumps(value, ensure_ascii=False)):
        raise UnreadableError("text without half of a surrogate pair")
    return value


def _expect(tape: Tape, character: str, name: str = "") -> Waits[None]:
    if (yield from tape.next()) != character:
        raise UnreadableError(name or f"`{character}`")
    tape.at += 1


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise UnreadableError("each key only once")
    return fields


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise UnreadableError("a finite number")
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_finite)
