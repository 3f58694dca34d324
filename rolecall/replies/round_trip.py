"""Whether a format reads back what its template writes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rolecall.replies.blocks import Blocks
from rolecall.replies.grammar import Grammar
from rolecall.replies.model import LONGEST, ReplyFormat, texts_of
from rolecall.replies.reading import Reading
from rolecall.replies.reply import Reply
from rolecall.replies.samples import Message, Writer, reply, tools_for
from rolecall.replies.tape import completed
from rolecall.replies.tools import Tools

_SAID, _MUSED = "Zürich has 2 shops.\n\n- One is open.", "First the stock,\nthen the price."
_FLAT = {"city": "Genève 7", "count": 3}
_NESTED = {"parts": ["rim", "tube"], "who": {"name": "Ada", "ids": [1, 2.5], "new": True}, "fast": False}
_QUOTED = {"code": 'print("a", \'b\')\n\tx = 1 < 2 & "\\n" 🚲', "zip": "0042", "word": "true", "note": ""}

NEEDED: Mapping[str, list[Message]] = {
    "text": [reply(_SAID)],
    "reasoning": [reply(_SAID, _MUSED)],
    "calls": [reply(calls=[_FLAT])],
}
"""A format has such a part only if it reads these."""
FURTHER: Mapping[str, list[Message]] = {
    "calls with no arguments": [reply(calls=[{}])],
    "parallel calls": [reply(calls=[_FLAT, {"item": "rim tape"}, _FLAT])],
    "text beside a call": [reply(_SAID, calls=[_FLAT])],
    "reasoning before a call": [reply("", _MUSED, [_FLAT]), reply(_SAID, _MUSED, [_FLAT])],
    "numbers and booleans": [reply(calls=[{"count": 3, "fast": True, "size": 2.5, "city": "Bern"}])],
    "nested arguments": [reply(calls=[_NESTED])],
    "quotes and newlines in arguments": [reply(calls=[_QUOTED])],
}


class Trip(NamedTuple):
    """A message, as far as the template wrote it, and what was read of that."""

    message: Message
    reply: Reply

    @property
    def difference(self) -> str | None:
        """How the two differ, as a sentence."""
        given, read = _comparable(self.message), _comparable(self.reply.message)
        for name in given:
            if repr(given[name]) != repr(read[name]):
                return f"The {name} {given[name]!r:.200} is read back as {read[name]!r:.200}."
        return self.reply.problems[0].message if self.reply.problems else None


def trip(message: Message, grammar: Grammar, writer: Writer) -> Trip | None:
    """None if the template turns the message down."""
    marked, marks = writer.marked(message), writer.marks
    if marked is None:
        return None
    header = marks.marked(grammar.header.text)
    asked = marks.marked(writer.prompt(message)).count(header) if header else 0
    text = marked.split(header, asked)[-1].removeprefix(grammar.header.after) if asked else marked
    text, opening = writer.stops.split(text, 1)[0], marks.marked(grammar.reasoning_open.text)
    written = _as_written(message, marks.plain(text))
    if (
        opening in marks.marked(grammar.form.opened)
        and opening not in text
        and "reasoning_content" in written
    ):
        text = marks.marked(grammar.form.opened) + text  # Only the generation prompt writes it.
    reading = Reading(grammar, Tools(tools_for(message)))
    reading.tape.add(text)
    reading.tape.end(stopped=True)
    completed(Blocks(reading).read())
    return Trip(written, reading.reply())


def proven(form: ReplyFormat, writer: Writer) -> ReplyFormat:
    unsupported = dict(form.unsupported)
    failures = dict(_failures(NEEDED, form, writer))
    if "text" in failures and form.calls:  # Calls that nothing marks may be all that spoils the rest.
        without = form.model_copy(update={"calls": None})
        rest = dict(_failures({part: NEEDED[part] for part in ("text", "reasoning")}, without, writer))
        failures = failures if "text" in rest else rest | {"calls": "Nothing tells a call from text."}
    for part, reason in failures.items():
        unsupported.setdefault(part, reason)
    for part in ("reasoning", "calls"):
        if "text" in unsupported and getattr(form, part):
            unsupported.setdefault(part, "The text around it cannot be read.")
    if "text" in unsupported:
        return ReplyFormat(unsupported=unsupported)
    form = form.model_copy(update={part: None for part in ("reasoning", "calls") if part in unsupported})
    further = dict(_failures(FURTHER, form, writer)) if form.calls else {}
    return form.model_copy(update={"unsupported": unsupported | further})


def _failures(
    samples: Mapping[str, list[Message]], form: ReplyFormat, writer: Writer
) -> Iterator[tuple[str, str]]:
    if max(map(len, texts_of(form))) > LONGEST:
        yield "text", f"It writes more than {LONGEST} characters of its own inside a reply."
        return
    grammar = Grammar(form, writer.marks)
    for name, messages in samples.items():
        trips = filter(None, (trip(message, grammar, writer) for message in messages))
        if difference := next(filter(None, (each.difference for each in trips)), None):
            yield name, difference


def _as_written(message: Message, text: str) -> Message:
    written: Message = {"role": "assistant", "content": ""}
    for name in ("content", "reasoning_content"):
        if (words := message.get(name, "").split()) and words[0] in text:
            written[name] = message[name]
    calls = [call for call in message.get("tool_calls", ()) if call["function"]["name"] in text]
    return written | {"tool_calls": calls}


def _comparable(message: Message) -> dict[str, Any]:
    """A template may trim text, and sort keys."""
    functions = [call["function"] for call in message.get("tool_calls", ())]
    return {
        "call": [(each["name"].removeprefix("qz"), _sorted(each["arguments"])) for each in functions],
        "reasoning": message.get("reasoning_content", "").strip(),
        "text": message["content"].strip(),
    }


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(each) for each in value] if isinstance(value, list) else value
