"""How a template writes tool calls, read from what it writes for marked ones."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from rolecall.replies.gaps import Gaps
from rolecall.replies.literals import Literals, tape_of
from rolecall.replies.model import Calls, Meaning, Pairs
from rolecall.replies.samples import IDS, NAMES, Message, Writer, reply
from rolecall.replies.tape import UnreadableError, completed

KEYS, WORDS, NUMBERS = ("qzkeya", "qzkeyb"), ("Qzvaluea", "Qzvalueb"), (70714, 80825)
ARGUMENTS = dict(zip(KEYS, WORDS, strict=True))
_AWKWARD = f"{WORDS[0]} \"a\" 'b' \\ <c> &\nd {WORDS[1]}"
_SLOT = re.compile(r"\{(?:name|id|call|arguments|key|value)\}")
_NUMBER = re.compile(r"\d+")


class UnsupportedError(Exception):
    """The argument is the reason, as a sentence."""


class CallDeriver:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._marks, self._gaps = writer, writer.marks, Gaps(writer.marks)
        self._keys: dict[str, Meaning] = {}
        self._pairs: tuple[str, str] | None = None  # What opens an argument, and what closes it.
        self._counts = self.is_parallel = False
        self._quote = self._own_quote()
        self._literals = Literals(self._marks, self._quote)

    def derive(self) -> Calls:
        """Its `open` and `close` hold all that stands around the calls, from the question to the stop."""
        is_object = "{key}" not in self.skeleton(reply(calls=[ARGUMENTS]))
        pairs = None if is_object else self._derived_pairs()
        one, two = (self.skeleton(reply(calls=[ARGUMENTS] * count)) for count in (1, 2))
        if "{name}" not in one and "name" not in self._keys.values():
            raise UnsupportedError("It does not write a call's name.")
        self._counts = len(set(_NUMBER.findall(two))) > len(set(_NUMBER.findall(one)))
        one, two = self.counted(one), self.counted(two)
        first, body, last = around(one)
        if not re.search(r"\{arguments\}|\{call\}", body):
            raise UnsupportedError("It does not write a call's arguments in a form that is known.")
        gaps = two.split(body)
        self.is_parallel = len(gaps) == 3
        parts = self._gaps.repeated(*gaps) if self.is_parallel else (first, "", last, "", "")
        opening, first, last, separator, closing = parts
        return Calls(
            open=opening,
            pattern=first + body + last,
            separator=separator,
            close=closing,
            bare=self._bare(opening, first + body + last, closing),
            keys=self._keys,
            pairs=pairs,
            quote=self._quote,
        )

    def skeleton(self, message: Message) -> str:
        """What the template writes for it, with a slot for each part of each call."""
        written = self._writer.write(message)
        text = written[written.start :]
        for call in message["tool_calls"]:
            text = self._with_object_slot(text, call)
        slots = {"{name}": NAMES, "{id}": IDS, "{key}": KEYS, "{value}": (*WORDS, *map(str, NUMBERS))}
        for slot, words in slots.items():
            text = re.sub("|".join(words), slot, text)
        if self._pairs:
            opening, closing = map(re.escape, self._pairs)
            text = re.sub(f"(?s){opening}.*?\\{{value\\}}.*?\\{{value\\}}{closing}", "{arguments}", text)
        return written[: written.start] + text

    def _with_object_slot(self, text: str, call: Mapping[str, Any]) -> str:
        """The outermost object that is the call, or else the one that is its arguments."""
        for start in (found.start() for found in re.finditer(r"\{(?!call\}|arguments\})", text[:20_000])):
            with suppress(UnreadableError):
                tape = tape_of(self._marks.marked(text[start:]))
                value = completed(self._literals.read(tape))
                keys = dict(self._meanings(value, call))
                if value == call["function"]["arguments"] or {"name", "arguments"} <= set(keys.values()):
                    self._keys |= keys if "name" in keys.values() else {}
                    slot = "{call}" if "name" in keys.values() else "{arguments}"
                    return text[:start] + slot + text[start + tape.position :]
        return text

    def _meanings(self, value: Any, call: Mapping[str, Any]) -> Iterator[tuple[str, Meaning]]:
        function = call["function"]
        for key, item in value.items():
            inner = dict(self._meanings(item, call)) if isinstance(item, dict) else {}
            if item == function["name"] or item == call["id"]:
                yield key, "name" if item == function["name"] else "id"
            elif self._unquoted(item) == function["arguments"]:
                yield key, "arguments"
            else:
                yield key, "call" if "name" in inner.values() else "other"
                yield from inner.items() if "name" in inner.values() else ()

    def _unquoted(self, value: Any) -> Any:
        with suppress(UnreadableError):
            return self._literals.of(value) if isinstance(value, str) else value
        return value

    def _own_quote(self) -> str:
        written = self._writer.write(reply(calls=[{KEYS[0]: [WORDS[0]]}]))
        before, _, after = written[written.start :].partition(WORDS[0])
        quote = "".join(self._marks.atoms(after)[:1])
        return quote if self._marks.is_marker(quote) and before.endswith(quote) else ""

    def _derived_pairs(self) -> Pairs:
        opening, middle, closing, separator = self._pair(dict(zip(KEYS, NUMBERS, strict=True)))
        pattern = opening + middle + closing
        opening, middle, closing, _ = self._pair(ARGUMENTS)
        self._pairs = opening + "{key}", closing
        string = opening + middle + closing
        awkward = self._writer.write(reply(calls=[{KEYS[0]: _AWKWARD}]))
        if _AWKWARD not in awkward:
            return Pairs(
                pattern=pattern, separator=separator, values="literal" if string != pattern else "raw"
            )
        if string != pattern:
            return Pairs(
                pattern=self._typed(pattern, string), separator=separator, values="literal", string=string
            )
        wrapped, item = self._wrapped(awkward, pattern), self._item(opening + middle)
        return Pairs(pattern=pattern, separator=separator, string=wrapped, item=item)

    def _item(self, pair: str) -> str | None:
        """The key under which it writes a list's items, if it writes them as it does arguments."""
        head = re.escape(pair.partition("{value}")[0].strip()).replace(re.escape("{key}"), r"(\w+)")
        found = re.search(rf"{head}\s*{WORDS[0]}", self._writer.write(reply(calls=[{KEYS[0]: [WORDS[0]]}])))
        return found[1] if found and found[1] != KEYS[0] else None

    def _pair(self, arguments: Mapping[str, Any]) -> tuple[str, str, str, str]:
        """What opens an argument, its key through its value, what closes it, and what parts two."""
        text = self.skeleton(reply(calls=[arguments]))
        middle = text[text.find("{key}") : text.find("{value}") + len("{value}")]
        if not middle or len(gaps := text.split(middle)) != 3:
            raise UnsupportedError("It does not write each argument as its key and then its value.")
        _, opening, closing, separator, _ = self._gaps.repeated(*gaps)
        # A marker before every tag seems to end each argument too, but it begins the next.
        sizes = (size for size in range(len(closing) // 2, 0, -1) if closing.endswith(closing[:size]))
        mark = closing[: next(sizes, 0)]
        if mark.strip() and not separator and gaps[0].endswith(mark + opening):
            opening, closing = mark + opening, closing.removesuffix(mark)
        return opening, middle, closing, separator

    def _typed(self, pattern: str, string: str) -> str:
        """With a slot for the one word, if any, in which it differs from a string's."""
        atoms, others = self._marks.atoms(pattern), self._marks.atoms(string)
        pairs = list(zip(atoms, others, strict=False))
        differing = [index for index, (atom, other) in enumerate(pairs) if atom != other]
        if len(atoms) == len(others) and len(differing) == 1 and atoms[differing[0]].isalpha():
            atoms[differing[0]] = "{type}"
        return "".join(atoms)

    def _wrapped(self, awkward: str, pattern: str) -> str | None:
        """The pattern of a string that the template wraps because of what it holds, as in CDATA."""
        head, close = pattern.replace("{key}", KEYS[0]).split("{value}")
        before, _, after = awkward.partition(_AWKWARD)
        opening, closing = before.rpartition(head)[2], after.partition(close)[0] if close else ""
        return pattern.replace("{value}", opening + "{value}" + closing) if opening and closing else None

    def counted(self, skeleton: str) -> str:
        """With a slot for each number, if the template counts its calls."""
        if not self._counts:
            return skeleton
        atoms = self._marks.atoms(skeleton)
        return "".join(
            atom if self._marks.is_marker(atom) else _NUMBER.sub("{index}", atom) for atom in atoms
        )

    def _bare(self, opening: str, pattern: str, closing: str) -> str | None:
        text = self.counted(self.skeleton(reply(calls=[{}])))
        bare = self._gaps.before(self._gaps.after(text, opening), closing)
        usual = ["".join(each.split()) for each in (pattern, pattern.replace("{arguments}", "") + " ")]
        is_usual = "".join(bare.split()) in usual[: 2 if self._pairs else 1]
        return (
            None
            if is_usual or "{name}" not in bare or "{arguments}" in bare or len(bare) == len(text)
            else bare
        )


def around(skeleton: str) -> tuple[str, str, str]:
    """What comes before its first slot, from there through its last one, and what comes after."""
    slots = list(_SLOT.finditer(skeleton))
    start, end = (slots[0].start(), slots[-1].end()) if slots else (0, 0)
    return skeleton[:start], skeleton[start:end], skeleton[end:]
