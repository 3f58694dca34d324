"""IDs to text, whole or as a stream."""

import codecs
import copy
import operator
from collections.abc import Collection, Iterable, Sequence
from itertools import filterfalse
from typing import Literal, SupportsIndex

from rolecall.errors import ConversationError
from rolecall.tokens.vocabulary import Vocabulary

ControlMode = Literal["show", "hide", "hide-bos-eos"]


def checked_id(vocabulary: Vocabulary, value: SupportsIndex) -> int:
    try:
        token_id = operator.index(value)
    except TypeError:
        raise ConversationError(f"{value!r:.40} is not a token ID.") from None
    if token_id not in vocabulary.pieces and token_id not in vocabulary:
        raise ConversationError(
            f"Token ID {token_id} is out of range: this tokenizer has IDs 0 to {vocabulary.size - 1}."
        )
    return token_id


class Decoder:
    """Turns a reply into text as it arrives. Feed it IDs until it is `done`, and then `flush` it.

    It never gives part of a character or part of a stop string, and never the stop itself.
    `stop` is then the ID or the string that ended the reply.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        hidden: Collection[int],
        stop_ids: Collection[int] = (),
        stop_strings: Sequence[str] = (),
        keep_leading_space: bool = False,
    ) -> None:
        self.stop: int | str | None = None
        self._vocabulary, self._hidden = vocabulary, hidden
        self._stop_ids, self._stop_strings = stop_ids, stop_strings
        self._is_opening = not keep_leading_space
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""

    def __copy__(self) -> Decoder:
        """A copy goes on from the same place by itself, and shares the tokenizer."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _utf8=copy.copy(self._utf8))
        return twin

    def __deepcopy__(self, memo: object) -> Decoder:
        return self.__copy__()

    @property
    def done(self) -> bool:
        return self.stop is not None

    def feed(self, ids: SupportsIndex | Iterable[SupportsIndex]) -> str:
        """Take one ID or several, and return the text that is now certain."""
        if type(ids) is int and self.stop is None:
            return self._step(ids)
        return "".join([self._step(value) for value in each_of(ids) if not self.done])

    def flush(self) -> str:
        """The text that was held back, for a reply that ends without a stop."""
        text, self._held = self._held + self._utf8.decode(b"", final=True), ""
        return text

    def text_of(self, token_id: int) -> str:
        """The characters that this token completes."""
        if token_id in self._hidden:
            return ""
        pieces = self._vocabulary.pieces
        piece = pieces.opening(token_id) if self._is_opening else pieces[token_id]
        self._is_opening = False
        return self._utf8.decode(piece)

    def _step(self, value: SupportsIndex) -> str:
        token_id = checked_id(self._vocabulary, value)
        if token_id in self._stop_ids:
            self.stop = token_id
            return self.flush()
        # A hidden token writes no text, and still has to end the reply if it is a stop string.
        if token_id in self._hidden and (name := self._vocabulary.text(token_id)) in self._stop_strings:
            self.stop = name
            return self.flush()
        text = self._held + self.text_of(token_id)
        if not self._stop_strings:
            return text
        # Of two stop strings, the one that is complete first ends the reply, however it is tokenized.
        if found := [
            (at + len(stop), at, stop) for stop in self._stop_strings if (at := text.find(stop)) >= 0
        ]:
            _, start, self.stop = min(found)
            self._held = ""
            self._utf8.reset()
            return text[:start]
        held = (i for i in range(len(text)) if any(stop.startswith(text[i:]) for stop in self._stop_strings))
        certain = next(held, len(text))
        self._held = text[certain:]
        return text[:certain]


def each_of(ids: SupportsIndex | Iterable[SupportsIndex]) -> Iterable[SupportsIndex]:
    try:
        return iter(ids)  # type: ignore[arg-type]
    except TypeError:
        return [ids]  # type: ignore[list-item]


def decode(vocabulary: Vocabulary, ids: Iterable[SupportsIndex], hidden: Collection[int]) -> str:
    """What a `Decoder` without stops would give, with no Python run for each token."""
    given, pieces = list(each_of(ids)), vocabulary.pieces
    try:
        shown = filterfalse(frozenset(hidden).__contains__, map(operator.index, given))
        opening = b"" if (first := next(shown, None)) is None else pieces.opening(first)
        return (opening + b"".join(map(pieces.__getitem__, shown))).decode(errors="replace")
    except TypeError, KeyError, OverflowError:
        for value in given:  # To name the one at fault.
            checked_id(vocabulary, value)
        raise


def place(vocabulary: Vocabulary, ids: Iterable[SupportsIndex]) -> tuple[str, list[tuple[int, int, int]]]:
    """The text of these IDs, and the characters that each covers."""
    decoder = Decoder(vocabulary, ())
    parts, placed, position = [], [], 0
    for value in ids:
        token_id = checked_id(vocabulary, value)
        parts.append(decoder.text_of(token_id))
        placed.append((token_id, position, position := position + len(parts[-1])))
    return "".join(parts) + decoder.flush(), placed
