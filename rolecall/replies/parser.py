"""Token IDs or text to a reply, whole or as a stream."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, SupportsIndex

from rolecall.errors import ConversationError
from rolecall.replies.blocks import Blocks
from rolecall.replies.grammar import Grammar
from rolecall.replies.marks import SURROGATES, Marks, marks_for
from rolecall.replies.model import ReplyFormat
from rolecall.replies.openings import Prompt, opening_of, seed_of
from rolecall.replies.reading import Reading
from rolecall.replies.reply import Delta, Reply
from rolecall.replies.tools import Tools
from rolecall.replies.transcribing import Finder, Transcriber
from rolecall.tokens.encoding import Encoding
from rolecall.tokens.vocabulary import Vocabulary

Written = str | Encoding | SupportsIndex | Iterable[SupportsIndex]
_SURROGATE = re.compile(f"[{SURROGATES}]")


def control_tokens(vocabulary: Vocabulary, control_ids: Collection[int]) -> dict[int, str]:
    """Those that can be markers. Any other text becomes them only by chance."""
    added = vocabulary.added_texts
    return {each: added[each][0] for each in control_ids if each in added}


class Language:
    """All that the parsers of one template share."""

    def __init__(
        self,
        form: ReplyFormat,
        vocabulary: Vocabulary,
        tokens: Mapping[int, str],
        stop_ids: Collection[int],
        stop_strings: Sequence[str],
        allowed: Iterable[str],
    ) -> None:
        self.vocabulary, self.stop_ids = vocabulary, frozenset(stop_ids)
        self.marks = marks = marks_for(frozenset(tokens.values()))
        self.grammar = Grammar(form, marks, _pads(vocabulary, marks))
        self.texts = {each: marks.of(token) for each, token in tokens.items() if each not in stop_ids}
        """The marked text of each token that has been met, and that is whole characters."""
        self.stop_texts = {
            each: marks.of(tokens.get(each) or vocabulary.text(each) or "") for each in stop_ids
        }
        stop_strings = [marks.marked(stop) for stop in stop_strings]
        self.stop_strings = Finder(stop_strings) if stop_strings else None
        self.stops = Finder([*stop_strings, *(marks.of(tokens[each]) for each in stop_ids if each in tokens)])
        self.spellings = Finder(marks.tokens)
        firsts = re.escape("".join({token[0] for token in marks.tokens}))
        self.may_begin_token = re.compile(f"[{firsts}{SURROGATES}]").search
        self.skipped = [self.grammar.pattern(tag) for tag in allowed if tag not in self.grammar.spelling]

    def parser(self, prompt: Prompt, tools: Sequence[Any] | None) -> Parser:
        return Parser(self, prompt, tools)


class Parser:
    """Reads one reply as it arrives. `feed` it until it is `done` or the IDs end, and then `finish` it."""

    def __init__(self, language: Language, prompt: Prompt = None, tools: Sequence[Any] | None = None) -> None:
        opening = opening_of(prompt, language)
        self._language = language
        self._reading = Reading(language.grammar, Tools(tools), seed_of(prompt))
        self._tape = self._reading.tape
        self._transcriber = Transcriber(language, is_opening=not opening)
        self._texts = language.texts
        # Whether a known token, or text with no part of a token, can go straight to the tape.
        self._is_quick = False
        self._reader = Blocks(self._reading, len(opening), language.skipped).read()
        self._reply: Reply | None = None
        self._is_flushed = False
        self._tape.add(opening)
        if self._reading.tools.schemas and (reason := language.grammar.form.unsupported.get("calls")):
            self._reading.problem("unsupported", f"Any tool call stays in the text. {reason}", 0, 0)

    @property
    def done(self) -> bool:
        """Whether a stop has ended the reply."""
        return self._transcriber.stop is not None

    @property
    def unclosed(self) -> str:
        """What would close the reasoning or the text that the reply ended in."""
        return self._reading.unclosed

    def feed(self, ids: Written) -> list[Delta]:
        """Take one ID, several, or text, and give what is now certain."""
        if self._is_quick:
            one = ids[0] if type(ids) is list and len(ids) == 1 else ids
            if type(one) is int:
                text = self._texts.get(one)
            else:
                text = ids if type(ids) is str and not self._language.may_begin_token(ids) else None
            if text:
                self._tape.add(text)
                next(self._reader)
                deltas, self._reading.deltas = self._reading.deltas, []
                return deltas
        self._take(ids)
        return self._deltas()

    def flush(self, stopped: bool = False) -> list[Delta]:
        """End the reply, and give the deltas that were held back.

        `stopped` says that the model did stop, and that the server left the stop out.
        """
        if not self._is_flushed:
            self._is_flushed, self._is_quick = True, False
            self._tape.add(self._transcriber.flush())
            self._end(stopped)
            self._note_the_rest()
        return self._deltas()

    def finish(self, stopped: bool = False) -> Reply:
        if self._reply is None:
            self._reading.deltas = self.flush(stopped)
            self._reply = self._reading.reply(self._transcriber.after)
        return self._reply

    def whole(self, ids: Written, stopped: bool = False) -> Reply:
        self._take(ids)
        self._reading.deltas = []
        return self.finish(stopped)

    def _take(self, ids: Written) -> None:
        if self._is_flushed:
            raise ConversationError("This reply is finished. Make a new parser for the next one.")
        transcriber = self._transcriber
        text = (
            transcriber.of_text(_SURROGATE.sub("\ufffd", ids))
            if isinstance(ids, str)
            else transcriber.of(ids.ids if isinstance(ids, Encoding) else ids)
        )
        self._is_quick = transcriber.is_idle
        if not self._tape.ended:
            self._tape.add(text)
            if self.done:
                self._end(stopped=True)
            else:
                next(self._reader)

    def _end(self, stopped: bool) -> None:
        if not self._tape.ended:
            self._tape.end(stopped)
            next(self._reader, None)

    def _note_the_rest(self) -> None:
        reading, transcriber, marks = self._reading, self._transcriber, self._language.marks
        for token_id in transcriber.unknown:
            said = f"The tokenizer has no ID {token_id}, so the text has \ufffd in its place."
            reading.problem("unknown-id", said, 0, 0)
        rest = marks.plain(transcriber.after[len(transcriber.stop or "") :])
        # Padding, and the header that a template writes after every reply, are not the model's text.
        if marks.spelled.sub("", rest.replace(self._language.grammar.header.text, "", 1)).strip():
            end = self._tape.size + len(transcriber.after)
            reading.content(rest)
            reading.part("unread", end - len(rest), end)
            reading.problem("text-after-stop", "Text follows the stop.", end - len(rest), end)

    def _deltas(self) -> list[Delta]:
        """Neighbours of one kind become one."""
        deltas, self._reading.deltas = self._reading.deltas, []
        runs: list[tuple[Delta, list[str]]] = []
        for delta in deltas:
            if not (runs and delta.kind == runs[-1][0].kind and delta.index == runs[-1][0].index):
                runs.append((delta, []))
            runs[-1][1].append(delta.text)
        return [Delta(first.kind, "".join(texts), first.index) for first, texts in runs]


def _pads(vocabulary: Vocabulary, marks: Marks) -> bool:
    ids = vocabulary.tokenizer.encode(min(marks.tokens, default="") + "a", add_special_tokens=False).ids
    return bool(marks.tokens) and b"".join(vocabulary.pieces[each] for each in ids).endswith(b" a")
