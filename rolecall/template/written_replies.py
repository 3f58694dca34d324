"""Sample replies as a template writes them, each with the message that it was written from."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rolecall.replies.derived import proven_with, writer_for
from rolecall.replies.model import ReplyFormat
from rolecall.replies.samples import Message, Recipe, Writer, reply

SAID, MUSED = "Two shops in Zürich have it.", "The stock comes first.\nThen the price."
_PART = {"part": "inner tube", "count": 2}
_NESTED = {"sizes": [25, 28.5], "buyer": {"name": "Ada", "new": True}, "express": False, "zip": "0042"}
_QUOTED = {"note": 'Say "hi",\n\tit\'s 1 < 2 \\ 🚲'}
_TOOLS = {"call00001": "check_stock", "call00002": "find_shops"}


class WrittenReply(NamedTuple):
    """`prompt` and `text` are marked text. `message` has only what the template wrote of the sample."""

    name: str
    prompt: str
    text: str
    message: Message
    has_stop: bool
    is_rendered: bool = True


def written_replies(recipe: Recipe, form: ReplyFormat, marker: str) -> list[WrittenReply]:
    """For a render process. One reply's text spells `marker`."""
    writer = writer_for(recipe)
    return list(_replies(proven_with(writer)[1], form, marker)) if writer else []


def _replies(writer: Writer, form: ReplyFormat, marker: str) -> Iterator[WrittenReply]:
    for name, message in _samples(form, marker).items():
        found = _written(name, message, writer, form)
        if found and name == "reasoning" and "reasoning_content" not in found.message:
            found = _with_reasoning(found, writer, form)
        if found and _has_all(found.message, message):
            yield found


def _samples(form: ReplyFormat, marker: str) -> dict[str, Message]:
    samples = {"text": reply(SAID)}
    if form.reasoning:
        samples["reasoning"] = reply(SAID, MUSED)
    if form.calls:
        samples |= {
            "call": _calling(_PART),
            "no arguments": _calling({}),
            "parallel calls": _calling(_PART, {"city": "Genève"}),
            "nested and typed arguments": _calling(_NESTED),
            "quotes and newlines": _calling(_QUOTED),
            "text and a call": _calling(_PART) | {"content": "Let me look."},
        }
    if form.calls and form.reasoning:
        samples["reasoning and a call"] = _calling(_PART) | {"reasoning_content": MUSED}
    return samples | ({"spelled marker": reply(f"Write {marker} as text.")} if marker else {})


def _calling(*arguments: Mapping[str, Any]) -> Message:
    calls = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": each}}
        for (call_id, name), each in zip(_TOOLS.items(), arguments, strict=False)
    ]
    return reply() | {"tool_calls": calls}


def _written(name: str, message: Message, writer: Writer, form: ReplyFormat) -> WrittenReply | None:
    whole, marks = writer.marked(message), writer.marks
    if whole is None:
        return None
    start = _start(whole, marks.marked(writer.prompt(message)), marks.marked(form.header))
    stop = writer.stops.search(whole, start)
    text = whole[start : stop.end() if stop else None]
    return WrittenReply(name, whole[:start], text, _kept(message, marks.plain(text)), bool(stop))


def _start(whole: str, prompt: str, header: str) -> int:
    """Where the reply begins. A generation prompt may write more than the history has after the header."""
    if whole.startswith(prompt):
        return len(prompt)
    core = header.strip()
    if not core:
        return 0
    rest = whole.split(core, prompt.count(core))[-1]
    return len(whole) - len(rest.removeprefix(header[len(header.rstrip()) :]))


def _kept(message: Message, text: str) -> Message:
    """A template may leave out text, reasoning, later calls, and a call's ID."""
    kept: Message = {"role": "assistant", "content": ""}
    for name in ("content", "reasoning_content"):
        if message.get(name) and message[name][:5] in text:
            kept[name] = message[name]
    calls = [
        {key: value for key, value in call.items() if key != "id" or value in text}
        for call in message.get("tool_calls", ())
        if call["function"]["name"] in text
    ]
    return kept | ({"tool_calls": calls} if calls else {})


def _has_all(kept: Message, message: Message) -> bool:
    return all(len(kept.get(name, ())) == len(value) for name, value in message.items())


def _with_reasoning(plain: WrittenReply, writer: Writer, form: ReplyFormat) -> WrittenReply | None:
    """Some templates leave out the reasoning that their model writes. Then the format says how it looks."""
    if not form.reasoning:
        return None
    opening, close, between = map(
        writer.marks.marked, (form.reasoning.open, form.reasoning.close, form.between)
    )
    whole = plain.prompt + plain.text
    before, empty, _ = whole.partition(opening.strip())
    # Empty reasoning is what some templates write in its place.
    prompt = (before if empty else plain.prompt).partition(close.strip())[0]
    rest = whole[len(prompt) :].split(close.strip(), 1)[-1].lstrip()
    text = f"{opening}{MUSED}{close}{between}{rest}"
    message = plain.message | {"reasoning_content": MUSED}
    return plain._replace(prompt=prompt, text=text, message=message, is_rendered=False)
