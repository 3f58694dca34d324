"""Reading one tool call."""

import json
import re
from functools import partial
from json.encoder import encode_basestring
from typing import Any

from rolecall.replies.grammar import CallGrammar, PairGrammar, PairKind
from rolecall.replies.literals import DEEPEST, loaded
from rolecall.replies.marks import ENDS, SURROGATES
from rolecall.replies.model import Meaning
from rolecall.replies.reading import Reading
from rolecall.replies.reply import Delta
from rolecall.replies.tape import UnreadableError, Waits
from rolecall.replies.tools import can_only_be_text, typed

# Models use these keys whichever their template has.
_USUAL_KEYS: dict[str, Meaning] = {
    "name": "name",
    "arguments": "arguments",
    "parameters": "arguments",
    "id": "id",
    "type": "other",
}
_REST_OF_HEADER = re.compile(
    rf"[^{{\n{SURROGATES}]{{0,64}}+(?:[{SURROGATES}][^{{\n{SURROGATES}]{{0,64}}+){{0,3}}"
)
_new = tuple.__new__


class Call:
    def __init__(self, reading: Reading, grammar: CallGrammar, needs_known_name: bool) -> None:
        """With `needs_known_name`, nothing but its name tells this call from text."""
        self._reading, self._tape, self._grammar = reading, reading.tape, grammar
        self._needs_known_name = needs_known_name
        self._index = len(reading.calls)
        self._name: str | None = None
        self._id: str | None = None
        self._json: list[str] = []
        self._has_arguments = False
        self._name_place = self._arguments_place = (0, 0)
        self.is_announced = False

    def read(self) -> Waits[None]:
        grammar, tape = self._grammar, self._tape
        if grammar.bare and (found := (yield from tape.take(grammar.bare))):
            self._note(found)
        else:
            yield from self._head()
            yield from self._body()
            yield from self._tail()
        if self._name is None:
            raise UnreadableError("a tool's name")
        is_known = self._name in self._reading.tools.schemas
        if grammar.is_object and not (grammar.is_marked or self._has_arguments or is_known):
            raise UnreadableError("a call's arguments")  # Many an answer is an object with a name.
        self._announce()
        if not self._has_arguments:
            self._out("{}")
        self._reading.call(self._name, arguments := loaded("".join(self._json)), self._id)
        if grammar.pairs:
            self._note_swallowed(self._name, arguments, grammar.pairs)
        self._reading.part("name", *self._name_place)
        self._reading.part("arguments", *self._arguments_place)
        if self._reading.tools.lacks(self._name):
            said = f"It calls `{self._name}`, which is not one of the tools."
            self._reading.problem("unknown-tool", said, *self._name_place)

    def _note_swallowed(self, name: str, arguments: dict[str, Any], pairs: PairGrammar) -> None:
        """A value may hold its format's tags, but hardly the opening of an argument that the call lacks."""
        reading, head = self._reading, pairs.kinds[0].head
        texts = (each for each in arguments.values() if isinstance(each, str) and head.text.startswith("<"))
        for found in (
            found for text in texts for found in head.whole.finditer(reading.grammar.marks.marked(text))
        ):
            if (key := found["key"].strip()) not in arguments and reading.tools.declares(name, key):
                said = f"The argument `{key}` begins inside another's value, which may lack its close."
                return reading.problem("unclosed-call", said, *self._arguments_place)
        return None

    def _head(self) -> Waits[None]:
        grammar, tape = self._grammar, self._tape
        if grammar.reordered and (found := (yield from tape.take(grammar.reordered))):
            self._note(found)
            yield from tape.run(_REST_OF_HEADER)
        else:
            self._note((yield from tape.expect(grammar.head)))

    def _body(self) -> Waits[None]:
        if self._grammar.is_object:
            yield from self._grammar.literals.members(self._tape, partial(self._field, 0))
        else:
            yield from self._arguments()

    def _tail(self) -> Waits[None]:
        tape = self._tape
        if found := (yield from tape.take(self._grammar.tail)):
            self._note(found)
        elif (yield from tape.peek(self._grammar.unclosed_tail)) and tape.stopped:
            start, tape.at = tape.position, len(tape.text) - 1
            said = f"The reply stops before the call's `{self._grammar.tail.atoms[-1]}`."
            self._reading.problem("unclosed-call", said, start, tape.position)
        else:
            raise UnreadableError(f"`{self._grammar.tail.text}`")

    def _note(self, found: re.Match[str]) -> None:
        slots = found.groupdict()
        self._id = slots.get("id", self._id)
        if "name" in slots:
            shift = self._tape.matched_from
            self._named(slots["name"], shift + found.start("name"), shift + found.end("name"))

    def _named(self, name: object, start: int, end: int) -> None:
        if not (isinstance(name, str) and name) or self._name not in (None, name):
            raise UnreadableError("one name")
        if self._needs_known_name and self._reading.tools.lacks(name):
            raise UnreadableError("the name of a tool")
        self._name, self._name_place = name, (start, end)
        if self._has_arguments:
            self._announce()

    def _announce(self) -> None:
        if self._name is not None and not self.is_announced:
            self.is_announced = True
            self._reading.deltas.append(Delta("call", self._name, self._index))
            if self._json:
                self._reading.deltas.append(Delta("arguments", "".join(self._json), self._index))

    def _out(self, text: str) -> None:
        self._json.append(text)
        if self.is_announced:
            self._reading.deltas.append(_new(Delta, ("arguments", text, self._index)))

    def _field(self, depth: int, key: str, count: int) -> Waits[None]:
        tape, literals = self._tape, self._grammar.literals
        meaning = self._grammar.form.keys.get(key) or _USUAL_KEYS.get(key)
        if meaning == "arguments" and not self._has_arguments:
            yield from self._arguments()
        elif meaning == "call" and depth < DEEPEST:
            yield from literals.members(tape, partial(self._field, depth + 1))
        elif meaning in ("name", "id", "other"):
            yield from tape.next()
            start = tape.position
            value = yield from literals.read(tape)
            if meaning == "name":
                self._named(value, start + 1, tape.position - 1)
            elif meaning == "id" and value is not None:
                self._id = str(value)
        else:
            raise UnreadableError(f"a call's name or arguments, not the key `{key:.60}`")

    def _arguments(self) -> Waits[None]:
        tape, grammar = self._tape, self._grammar
        first = "" if grammar.pairs else (yield from tape.next())
        start, self._has_arguments = tape.position, True
        if grammar.pairs:
            self._announce()
            yield from self._pairs(grammar.pairs)
        elif first == "{":
            self._announce()
            yield from grammar.literals.value(tape, self._out)
        else:  # As in OpenAI's messages, the object may be inside a string.
            value = yield from grammar.literals.read(tape)
            value = grammar.literals.of(value or "{}") if isinstance(value, str | None) else value
            if not isinstance(value, dict):
                raise UnreadableError("an object of arguments")
            self._announce()
            self._out(json.dumps(value, ensure_ascii=False))
        self._arguments_place = start, tape.position

    def _pairs(self, pairs: PairGrammar) -> Waits[None]:
        tape, count = self._tape, 0
        self._out("{")
        while found := (yield from self._next_pair(pairs, count)):
            kind, key = found
            self._out(f"{', ' * bool(count)}{encode_basestring(key)}: ")
            if kind is pairs.string:
                yield from self._raw(kind, frozenset({"string"}))
            elif pairs.is_raw:
                yield from self._raw_or_nested(pairs, kind, (key,))
            else:
                yield from self._grammar.literals.value(tape, self._out, 1)
            yield from tape.expect(kind.close)
            count += 1
        self._out("}")

    def _next_pair(self, pairs: PairGrammar, count: int) -> Waits[tuple[PairKind, str] | None]:
        tape, start = self._tape, self._tape.position
        if not count or (yield from tape.take(pairs.separator)):
            for kind in pairs.kinds:
                found = yield from tape.take(kind.head)
                if found and not found["key"].startswith("/"):  # Where keys are tags, that is a closing one.
                    return kind, found["key"].strip()
        tape.rewind(start)
        return None

    def _raw_or_nested(self, pairs: PairGrammar, kind: PairKind, path: tuple[str | None, ...]) -> Waits[None]:
        types = self._reading.tools.types(self._name or "", *path)
        may_nest = pairs.item and types != {"string"} and len(path) < DEEPEST
        found = (yield from self._next_pair(pairs, 0)) if may_nest else None
        if not found:
            return (yield from self._raw(kind, types))
        is_list, count = found[1] == pairs.item and "array" in types, 0
        self._out("[" if is_list else "{")
        while found:
            inner, key = found
            if is_list and key != pairs.item:
                raise UnreadableError(f"a list's `{pairs.item}`")
            self._out(", " * bool(count) + ("" if is_list else f"{encode_basestring(key)}: "))
            yield from self._raw_or_nested(pairs, inner, (*path, None if is_list else key))
            yield from self._tape.expect(inner.close)
            found = yield from self._next_pair(pairs, count := count + 1)
        return self._out("]" if is_list else "}")

    def _raw(self, kind: PairKind, types: frozenset[str]) -> Waits[None]:
        """Passed on as a string as soon as it can be nothing else."""
        escaped, held = self._grammar.literals.escaped, list[str]()
        start, size, is_text = "", 0, False

        def add(text: str) -> None:
            nonlocal start, size, is_text
            if is_text:
                return self._out(escaped(text))
            held.append(text)
            start, size = start or text.lstrip()[:1], size + len(text)
            if is_text := can_only_be_text(start, size, types):
                self._out('"' + escaped("".join(held)))
            return None

        ended_by = yield from self._tape.until(kind.ends, add)
        if ended_by not in kind.closings:
            self._tape.ran_out = self._tape.text[self._tape.at] in ENDS
            close = kind.close.text or self._grammar.tail.text
            raise UnreadableError(f"`{close}` after a value" if close else "the end of a value")
        text = self._reading.grammar.marks.plain("".join(held))
        value = None if is_text else typed(text, types, self._grammar.literals)
        self._out('"' if is_text else json.dumps(value, ensure_ascii=False))
