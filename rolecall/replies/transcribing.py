"""A reply's IDs or text to marked text, up to its stop."""

import codecs
import operator
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from rolecall.errors import ConversationError
from rolecall.tokens.boundaries import pattern_of
from rolecall.tokens.decoding import each_of

if TYPE_CHECKING:
    from rolecall.replies.parser import Language

_Utf8 = codecs.getincrementaldecoder("utf-8")


class Finder:
    """Finds some texts in one that arrives in pieces."""

    def __init__(self, texts: Collection[str]) -> None:
        self.pattern = pattern_of(texts)
        self._starts = {text[:size] for text in texts for size in range(1, len(text))}
        self._longest = max(map(len, texts), default=0)

    def undecided(self, text: str) -> int:
        """Where the text's end may yet become one of them."""
        places = range(max(len(text) - self._longest, 0), len(text))
        place = next((each for each in places if text[each:] in self._starts), len(text))
        # One that is complete is not cut in two for the sake of another.
        across = (each for each in self.pattern.finditer(text) if each.start() < place < each.end())
        return next((each.start() for each in across), place) if place < len(text) else place


class Transcriber:
    def __init__(self, language: Language, is_opening: bool) -> None:
        """At an opening, it drops the space that SentencePiece puts before a text's first word."""
        self._language, self._is_opening = language, is_opening
        self._utf8 = _Utf8("replace")
        self._is_inside_character = False
        self._unspelled = self._unstopped = ""  # Held back, since a token or a stop may begin there.
        self._after: list[str] = []
        self.stop: str | None = None
        self.unknown: list[int] = []

    @property
    def after(self) -> str:
        """The stop, and all that follows it."""
        return "".join(self._after)

    @property
    def is_idle(self) -> bool:
        """Whether a token of whole characters would give just its own text."""
        is_holding = self._is_inside_character or self._unspelled or self._unstopped or self._is_opening
        return not is_holding and self.stop is None and not self._language.stop_strings

    def of(self, ids: Any) -> str:
        language, texts = self._language, self._language.texts
        given = iter(ids.tolist() if getattr(ids, "ndim", 0) == 1 else each_of(ids))
        pieces = [self._spelled()]
        for value in given:
            text = texts.get(value) if type(value) is int else None
            if text is None or self._is_inside_character or self._is_opening:
                token_id = _as_id(value)
                if token_id in language.stop_ids and self.stop is None:
                    return self._stopped("".join(pieces), language.stop_texts[token_id], given)
                text = self._text_of(token_id)
            pieces.append(text)
        return self._before_stop("".join(pieces), language.stop_strings)

    def of_text(self, text: str) -> str:
        text, self._is_opening = self._unspelled + text, False
        place = self._language.spellings.undecided(text)
        self._unspelled = text[place:]
        marked = self._rest_of_character() + self._language.marks.marked(text[:place])
        return self._before_stop(marked, self._language.stops)

    def flush(self) -> str:
        text = self._rest_of_character() + self._spelled()
        return self._before_stop(text, self._language.stops, is_last=True)

    def _stopped(self, text: str, stop: str, rest: Iterable[Any]) -> str:
        text = self._before_stop(text + self._rest_of_character(), self._language.stop_strings, is_last=True)
        self.stop = stop if self.stop is None else self.stop
        self._after.append(stop)
        self.of(rest)
        return text

    def _spelled(self) -> str:
        text, self._unspelled = self._unspelled, ""
        return self._language.marks.marked(text) if text else ""

    def _before_stop(self, text: str, stops: Finder | None, is_last: bool = False) -> str:
        text, self._unstopped = self._unstopped + text, ""
        if self.stop is not None:
            self._after.append(text)
            return ""
        if stops is None:
            return text
        place = len(text) if is_last else stops.undecided(text)
        if found := stops.pattern.search(text, 0, place):
            self.stop = found[0]
            self._after.append(text[found.start() :])
            return text[: found.start()]
        self._unstopped = text[place:]
        return text[:place]

    def _rest_of_character(self) -> str:
        self._is_inside_character = False
        return self._utf8.decode(b"", final=True)

    def _text_of(self, token_id: int) -> str:
        language, is_opening = self._language, self._is_opening
        self._is_opening = False
        if token_id in language.stop_ids:
            return self._rest_of_character() + language.stop_texts[token_id]
        if token_id in language.vocabulary.added_texts and token_id in language.texts:
            return self._rest_of_character() + language.texts[token_id]
        if token_id not in language.vocabulary:  # A model may have more rows than its tokenizer has tokens.
            self.unknown.append(token_id)
            return self._rest_of_character() + "\ufffd"
        pieces = language.vocabulary.pieces
        was_inside = self._is_inside_character
        text = self._utf8.decode(pieces.opening(token_id) if is_opening else pieces[token_id])
        self._is_inside_character = bool(self._utf8.getstate()[0])
        if not (is_opening or was_inside or self._is_inside_character):
            language.texts[token_id] = text
        return text


def _as_id(value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise ConversationError(f"{value!r:.40} is not a token ID.") from None
