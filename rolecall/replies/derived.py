"""A template's reply format, read from what it writes for marked replies."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from rolecall.render.syntax import spelling
from rolecall.replies import round_trip
from rolecall.replies.derived_calls import ARGUMENTS, CallDeriver, UnsupportedError, around
from rolecall.replies.gaps import Gaps
from rolecall.replies.model import Block, Calls, ReplyFormat
from rolecall.replies.samples import IDS, NAMES, TEXT, THOUGHT, Message, Recipe, Writer, reply

_CLOSING_TAG = re.compile(r"([<\[])/([^<>\[\]\s]*(?:think|thought|reason)[^<>\[\]\s]*[>\]])", re.IGNORECASE)
_OF_REASONING = re.compile("think|thought|reason", re.IGNORECASE)
_CALL, _THOUGHT_OUT, _THOUGHT_CALL = (
    reply(calls=[ARGUMENTS]),
    reply(TEXT, THOUGHT),
    reply("", THOUGHT, [ARGUMENTS]),
)


def derive(recipe: Recipe) -> ReplyFormat:
    """Only the parts that have passed the round trip on other replies are kept."""
    writer = writer_for(recipe)
    if writer is None:
        return ReplyFormat(unsupported={"text": "It does not write a reply's text after the question."})
    return proven_with(writer)[0]


def proven_with(writer: Writer) -> tuple[ReplyFormat, Writer]:
    """Some templates write the last reply as one to be continued, so an earlier one is tried too."""
    form = round_trip.proven(_Deriver(writer).derive(), writer)
    if "text" in form.unsupported and not writer.is_followed:
        other = proven_with(replace(writer, is_followed=True))
        return (form, writer) if "text" in other[0].unsupported else other
    return form, writer


def writer_for(recipe: Recipe) -> Writer | None:
    """The way of giving a reply in which the template writes the most of it."""
    writer = _first(Writer(recipe).for_text(), reply(TEXT), TEXT)
    if writer is None:
        return None
    writer = _first(writer.for_calls(), _CALL, NAMES[0], IDS[0]) or writer
    ways = list(writer.for_reasoning(_free_variables(recipe)))
    return _first(ways, _THOUGHT_OUT, THOUGHT) or _first(ways, _THOUGHT_CALL, THOUGHT) or writer


def _first(writers: Iterable[Writer], message: Message, *words: str) -> Writer | None:
    return next((each for each in writers if any(map(each.write(message).has, words))), None)


def _free_variables(recipe: Recipe) -> frozenset[str]:
    return frozenset(name for source in recipe.sources.values() for name in spelling(source).free_variables)


class _Deriver:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._gaps = writer, Gaps(writer.marks)
        self._unsupported: dict[str, str] = {}
        self._text = writer.write(reply(TEXT))
        self._deriver = CallDeriver(writer)
        self._calls = self._raw_calls()

    def derive(self) -> ReplyFormat:
        gaps, calls = self._gaps, self._calls
        to_text, _, after_text = self._text.partition(TEXT)
        prompt = self._writer.prompt()
        lead = gaps.start(to_text, prompt, *([calls.open + around(calls.pattern)[0]] if calls else []))
        if calls:
            lead, calls = self._parted(lead, calls)
            self._calls = calls
        lead, reasoning = self._reasoning(lead, to_text)
        header = gaps.from_last_marker(lead)
        close = reasoning.close if reasoning else ""
        between = self._between(header, close, calls.separator if calls else "")
        between = between if gaps.before(close, between).strip() or not close else ""
        reasoning = reasoning and Block(open=reasoning.open, close=gaps.before(close, between))
        empty = [lead, *((reasoning.open, reasoning.close, between) if reasoning else ())]
        text = Block(open=gaps.after(to_text, *empty), close=self._text_close(after_text, between, reasoning))
        reasoning, text = self._with_text_opened(reasoning, text)
        ending = gaps.after(after_text, text.close)
        if calls:
            opening = gaps.after(calls.open, *empty, text.open, text.close, between)
            calls = self._placed(calls, opening, ending, text, between, reasoning)
        opened = replace(self._writer, variables={}).prompt()
        return ReplyFormat(
            header=header,
            opened=rest if (rest := gaps.after(opened, lead)) != opened else "",
            reasoning=reasoning,
            text=text,
            calls=calls,
            between=between,
            ending=ending,
            unsupported=self._unsupported,
        )

    def _raw_calls(self) -> Calls | None:
        written = self._writer.write(_CALL)
        try:
            return self._deriver.derive() if written.has(NAMES[0]) or written.has(IDS[0]) else None
        except UnsupportedError as error:
            self._unsupported["calls"] = str(error)
            return None

    def _parted(self, lead: str, calls: Calls) -> tuple[str, Calls]:
        """Each call may begin as a reply does. A marker is then the header's, and mere text is the call's."""
        rest = self._gaps.after(calls.open + calls.pattern, lead)
        rest = min(rest, self._gaps.after(calls.pattern, self._gaps.from_last_marker(lead)), key=len)
        shared = calls.pattern[: max(len(calls.pattern) - len(rest), 0)]
        if not any(map(self._writer.marks.is_marker, self._writer.marks.atoms(shared))):
            return (self._gaps.before(lead, shared) if shared.strip() else lead), calls
        changes = {"open": calls.open + shared, "pattern": rest, "separator": calls.separator + shared}
        return lead, calls.model_copy(update=changes)

    def _with_text_opened(self, reasoning: Block | None, text: Block) -> tuple[Block | None, Block]:
        """What seems to close reasoning may also open the text, as `</think><answer>` does."""
        if reasoning is None or text.open.strip():
            return reasoning, text
        last = self._gaps.from_last_marker(reasoning.close)
        rest = reasoning.close.removesuffix(last)
        if not (rest.strip() and (_words(last) & _words(text.close)) - _words(rest + reasoning.open)):
            return reasoning, text
        return Block(open=reasoning.open, close=rest), Block(open=last, close=text.close)

    def _to_call(self, message: Message, word: str) -> str | None:
        """What lies between a word and the call after it, without the start of the call's own pattern."""
        if not self._calls:
            return None
        before, found, _ = around(self._deriver.skeleton(message))
        _, said, gap = before.rpartition(word)
        own = around(self._calls.pattern)[0]
        return self._gaps.before(self._deriver.counted(gap), own) if said and found else None

    def _reasoning(self, lead: str, to_text: str) -> tuple[str, Block | None]:
        """Also gives what comes before a reply without any part of its reasoning."""
        gaps, written = self._gaps, self._writer.write(_THOUGHT_OUT)
        to_call = self._to_call(_THOUGHT_CALL, THOUGHT)
        if not written.has(THOUGHT) and to_call is None:
            return self._implied_reasoning(lead)
        is_with_text = written.has(THOUGHT) and TEXT in written.partition(THOUGHT)[2]
        written = written if written.has(THOUGHT) else self._writer.write(_THOUGHT_CALL)
        before, _, after = written.partition(THOUGHT)
        gap = after.partition(TEXT)[0] if is_with_text else to_call or after
        lead = gaps.start(lead, before)
        is_unopened = not gaps.after(before, lead).strip()
        if is_unopened and is_with_text and not gaps.after(to_text, lead).strip():
            before = self._writer.prompt()  # No reply has an opening, but the generation prompt may.
        last = gaps.from_last_marker(lead, gap)
        if not gaps.after(before, lead).strip() and self._has_twin(last, to_text, gap):
            lead = lead[: len(lead) - len(last)]
        opening = gaps.after(before, lead)
        following = to_text if is_with_text or not self._calls else self._calls.open
        close = gaps.before(gap, gaps.after(following, lead).lstrip())
        if close == gap or not close.strip():  # Other replies have it too, as empty reasoning.
            shared = gaps.start(gap, to_call or gap)
            close = shared + _leading_space(gap[len(shared) :]) if shared.strip() else gap
        first = "".join(self._writer.marks.atoms(close.lstrip())[:1])
        if not is_with_text and self._writer.marks.is_marker(first) and _words(first) & _words(opening):
            rest = close.partition(first)[2]  # Only calls have reasoning, so their own start follows it.
            close = close.removesuffix(rest.lstrip())
        if not (opening.strip() and close.strip()):
            self._unsupported["reasoning"] = "It writes no marker before reasoning, or none after it."
            return lead, None
        return lead, Block(open=opening, close=close)

    def _has_twin(self, opening: str, to_text: str, gap: str) -> bool:
        """What every reply begins with opens reasoning if it is closed in each, or named like the close."""
        return bool(to_text.rpartition(opening)[2].strip() or _words(opening) & _words(gap))

    def _implied_reasoning(self, lead: str) -> tuple[str, Block | None]:
        """For a template that writes no reasoning, but opens it in a prompt or removes it from text."""
        writer = self._writer
        prompts = [each.prompt() for each in writer.for_reasoning(_free_variables(writer.recipe))]
        spelled = "\n".join(writer.recipe.sources.values())
        closes = [found[0] for found in _CLOSING_TAG.finditer(spelled)]
        for prompt in prompts:
            last = self._gaps.from_last_marker(prompt).strip()
            closes += [close] if _CLOSING_TAG.fullmatch(close := f"{last[:1]}/{last[1:]}") else []
        for close in dict.fromkeys(closes):
            opening = close.replace("/", "", 1)
            asked = next((each for each in prompts if each.rstrip().endswith(opening)), None)
            if asked or not writer.write(reply(f"{opening}{THOUGHT}{close}{TEXT}")).has(THOUGHT):
                padding = asked.rpartition(opening)[2] if asked else ""
                lead = lead[: len(lead) - len(tail)] if (tail := _from(lead[-40:], opening, close)) else lead
                return lead, Block(open=opening + padding, close=f"{padding}{close}\n\n")
        for opened in (self._gaps.after(each, lead) for each in prompts if each.startswith(lead)):
            close = self._gaps.from_last_marker(opened, words="")  # The prompt has an empty block.
            opening = opened.removesuffix(close)
            if _OF_REASONING.search(opening) and writer.marks.is_marker(
                writer.marks.atoms(opening.strip())[0]
            ):
                return lead, Block(open=opening, close=close)
        return lead, None

    def _between(self, header: str, *gaps: str) -> str:
        """The end of the header, if it stands inside a reply too."""
        shared = (self._gaps.end(gap.rstrip(), header) for gap in gaps)
        return next((each for each in shared if each.split() == header.split() and each.strip()), "")

    def _text_close(self, after_text: str, between: str, reasoning: Block | None) -> str:
        gaps, to_call = self._gaps, self._to_call(reply(TEXT, calls=[ARGUMENTS]), TEXT)
        if (shared := gaps.start(after_text, to_call or "")).strip():
            return shared
        if between and to_call and between.strip() in to_call:
            return to_call.partition(between.strip())[0]
        return reasoning.close if between and reasoning else ""

    def _placed(
        self, calls: Calls, opening: str, ending: str, text: Block, between: str, reasoning: Block | None
    ) -> Calls:
        """With only their own part of what stands around them, and with the place of text."""
        gaps, both = self._gaps, reply(TEXT, calls=[ARGUMENTS])
        to_call = self._to_call(both, TEXT)
        place: Literal["before", "after", "none"] = "none"
        close = gaps.before(calls.close, ending)
        changes: dict[str, Any] = {}
        if to_call is not None:
            place, opening = (
                "before",
                _leading_space(gaps.after(to_call, text.close, between)) + opening.lstrip(),
            )
        elif (found := around(self._deriver.skeleton(both)))[1] and TEXT in (after := found[2]):
            place, close = "after", close.rstrip() + _trailing_space(after.partition(TEXT)[0])
        if not self._deriver.is_parallel:
            changes["pattern"] = opening.lstrip() + gaps.before(calls.pattern, ending)
            opening = _leading_space(opening)
        if reasoning and (to_call := self._to_call(_THOUGHT_CALL, THOUGHT)) is not None:
            changes["in_reasoning"] = gaps.after(to_call, reasoning.close) == to_call
        return calls.model_copy(update={"open": opening, "close": close, "text": place, **changes})


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]+", text.lower()))


def _from(text: str, *tags: str) -> str:
    return text[min((text.index(tag) for tag in tags if tag in text), default=len(text)) :]


def _leading_space(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def _trailing_space(text: str) -> str:
    return text[len(text.rstrip()) :]
