"""Reading a reply's reasoning, text and calls, in whatever order they come."""

from collections.abc import Sequence

from rolecall.replies.call import Call
from rolecall.replies.grammar import CallGrammar
from rolecall.replies.marks import ENDS
from rolecall.replies.patterns import Pattern
from rolecall.replies.reading import Reading
from rolecall.replies.reply import Delta, PartKind
from rolecall.replies.tape import UnreadableError, Waits

_FREE_REREADING = 10_000


class Blocks:
    def __init__(self, reading: Reading, opened: int = 0, skipped: Sequence[Pattern] = ()) -> None:
        """The prompt wrote `opened` characters. One of `skipped` may stand before a call with no marker."""
        self._reading, self._tape, self._grammar = reading, reading.tape, reading.grammar
        self._opened, self._skipped = opened, skipped
        self._has_reasoned = False
        self._is_in_text = False
        self._reread = 0

    def read(self) -> Waits[None]:
        if self._grammar.has_marked_header:  # A log may show the reply with it.
            yield from self._tape.take(self._grammar.header)
        if not self._grammar.text_open:
            yield from self._tape.pad(self._grammar.text_open.after)
        while not (yield from self._is_over()):
            if not ((yield from self._marked_block()) or (yield from self._calls_here())):
                yield from self._unmarked_block()

    def _is_over(self) -> Waits[bool]:
        """Whitespace is all the text of some replies, but after a call or a closed part it is layout."""
        tape = self._tape
        if not (yield from tape.peek(self._grammar.end)):
            return False
        return tape.text[tape.at] in ENDS or bool(self._reading.calls) or self._reading.has_content

    def _took(self, pattern: Pattern | None) -> Waits[bool]:
        return bool(pattern and (yield from self._tape.take(pattern)))

    def _marked_block(self) -> Waits[bool]:
        grammar, reading = self._grammar, self._reading
        is_first = not (self._has_reasoned or reading.has_content or reading.calls)
        may_reason = is_first or grammar.between or (reading.calls and not self._is_in_text)
        if may_reason and (yield from self._took(grammar.reasoning_open)):
            yield from self._reasoning()
        elif is_first and (yield from self._took(grammar.reasoning_close)):
            self._has_reasoned = True
        elif (yield from self._took(grammar.text_open)):
            yield from self._text("content")
        else:
            for closer in grammar.closers:
                if (yield from self._took(closer)):
                    return True
            return False
        return True

    def _unmarked_block(self) -> Waits[None]:
        channel = self._grammar.channel
        found = channel and (yield from self._tape.peek(channel))
        if found and found["type"] not in self._reading.tools.schemas and not self._is_cut_call():
            yield from self._took(channel)
        yield from self._text("content")

    def _is_cut_call(self) -> bool:
        return self._tape.ran_out and not self._tape.stopped

    def _reasoning(self) -> Waits[None]:
        grammar, reading, tape = self._grammar, self._reading, self._tape
        self._has_reasoned = True
        if tape.position <= self._opened:  # A model may open again what the prompt has opened.
            yield from self._took(grammar.reasoning_open)
        if (yield from self._took(grammar.reasoning_close)):
            return
        start = tape.position
        end = yield from tape.until(grammar.in_reasoning, reading.reasoning)
        is_call = end is not None and end is not grammar.reasoning_close
        if is_call and grammar.calls and grammar.calls.form.in_reasoning:
            return reading.part("reasoning", start, tape.position)
        if is_call:  # It is only talk of a call if the reasoning goes on, so this waits to see.
            place = tape.position
            is_call = not (yield from tape.until(grammar.to_reasoning_close, _ignore)) and tape.stopped
            tape.rewind(place)
            end = None if is_call else (yield from tape.until(grammar.to_reasoning_close, reading.reasoning))
        reading.part("reasoning", start, tape.position)
        if end:
            yield from tape.take(end)
        else:
            self._note_unclosed_reasoning(start, is_call)
        return None

    def _note_unclosed_reasoning(self, start: int, is_call: bool) -> None:
        close = self._grammar.reasoning_close.text
        ending = "stops" if self._tape.stopped else "was cut off"
        said = "A call begins" if is_call else f"The reply {ending}"
        place = start, self._tape.position
        self._reading.problem("unclosed-reasoning", f"{said} before the reasoning's `{close}`.", *place)
        self._reading.unclosed = close

    def _text(self, kind: PartKind, start: int | None = None) -> Waits[None]:
        grammar, reading, tape = self._grammar, self._reading, self._tape
        start = tape.position if start is None else start
        end = yield from tape.until(grammar.in_text, reading.content)
        reading.part(kind, start, tape.position)
        is_late = reading.calls and grammar.calls and grammar.calls.form.text != "after"
        if is_late and kind == "content" and start < tape.position:
            reading.problem("text-after-call", "Text follows a tool call.", start, tape.position)
        self._is_in_text = end is not None and end not in grammar.closers
        if end is None:
            reading.unclosed = grammar.form.text.close
        elif not self._is_in_text:
            yield from tape.take(end)

    def _calls_here(self) -> Waits[bool]:
        """False if no call starts here."""
        calls, tape = self._grammar.calls, self._tape
        if not calls:
            return False
        start, tape.ran_out = tape.position, False
        is_flagged = False
        for tag in () if calls.is_marked else self._skipped:
            is_flagged = is_flagged or (yield from self._took(tag))
        for cue in [*calls.cues, calls.reordered]:
            if cue and (found := (yield from tape.peek(cue))):
                after_cue = tape.matched_from + found.end()
                yield from self._calls(calls, start, after_cue, is_flagged)
                return True
        tape.rewind(start)
        return False

    def _calls(self, grammar: CallGrammar, start: int, after_cue: int, is_flagged: bool) -> Waits[None]:
        tape, is_in_text = self._tape, self._is_in_text
        is_sure = is_flagged or grammar.is_token or (grammar.is_named and not is_in_text)
        self._is_in_text = False
        yield from self._took(grammar.open)
        while True:
            call = Call(self._reading, grammar, not (is_sure or grammar.is_named) and is_in_text)
            tape.ran_out = False
            try:
                yield from call.read()
            except UnreadableError as error:
                return (yield from self._fail(grammar, call, error, start, after_cue, is_sure))
            start, is_sure = tape.position, True
            if not (yield from self._has_more(grammar)):
                return None
            after_cue = tape.position + 1

    def _has_more(self, grammar: CallGrammar) -> Waits[bool]:
        tape = self._tape
        if (yield from self._took(grammar.close)):
            return False
        if grammar.close and (yield from tape.peek(self._grammar.end)):
            return False
        if grammar.close or (grammar.separator and (yield from tape.peek(grammar.next))):
            yield from self._took(grammar.separator)
            yield from tape.next()
            return True
        return False

    def _fail(
        self, grammar: CallGrammar, call: Call, error: Exception, start: int, after_cue: int, is_sure: bool
    ) -> Waits[None]:
        """What was to be a call becomes text."""
        reading, tape = self._reading, self._tape
        place, is_sure = tape.position, is_sure or call.is_announced
        is_cut = self._is_cut_call()
        if call.is_announced:
            reading.deltas.append(Delta("dropped", "", len(reading.calls)))
        if is_sure and is_cut:
            place = tape.size
            reading.problem("cut-off-call", "The reply was cut off inside a tool call.", start, place)
        elif is_sure:
            reading.problem("broken-call", f"A tool call cannot be read: expected {error}.", place, place)
        # A string that is not closed runs over the calls after it, so those are looked for again.
        self._reread += place - start
        may_reread = self._reread <= 2 * place + _FREE_REREADING and (grammar.is_token or not is_sure)
        resume = after_cue if may_reread and not (is_sure and is_cut) else max(place, after_cue)
        tape.rewind(start)
        reading.content(tape.advance(min(resume, tape.size)))
        yield from self._text("unread" if is_sure else "content", start)


def _ignore(text: str) -> None:
    pass
