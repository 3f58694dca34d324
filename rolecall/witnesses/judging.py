"""Tells a template's format from its hidden behaviour, by origins and effect."""

import calendar
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from rolecall.origin import Origin, Rendered
from rolecall.render.continuation import MARK
from rolecall.witnesses.effects import WORD, Change, Piece, text_of
from rolecall.witnesses.questions import CLOCK

_TAG = re.compile(r"<[^<>]{1,60}>|\[[^\[\]]{1,60}\]|◁[^▷]{1,60}▷")
_LIKE_A_TAG = re.compile(r"\s*([<\[◁].*|.*[>\]▷])\s*", re.DOTALL)
_COMMAND = re.compile(r"\s*/\w+\s*")
_LABEL = re.compile(r"([^\W\d_]+) [^\W\d_]+:")  # as in "Reasoning effort: high"
_MARKUP = re.compile(r"[^\w\s.,'’-]")
_NAMES = (*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr)
_OF_DATES = frozenset(name.lower() for name in (*_NAMES, "am", "pm", "st", "nd", "rd", "th"))
_NEAR = 16


class Format:
    """What the template writes when nothing triggers it, and its tokenizer's added tokens."""

    def __init__(self, prompts: Iterable[Rendered], tokens: Collection[str]) -> None:
        self._text = "\0".join({_own_text(prompt) for prompt in prompts})
        self._words, self._tokens = set(WORD.findall(self._text)), tokens
        self._labels = {first.lower() for first in _LABEL.findall(self._text)}

    def has(self, needle: str) -> bool:
        """Whether it is whitespace, a token, or a marker that the template or transformers writes."""
        text = needle.strip()
        is_written = bool(_MARKUP.search(text) and WORD.search(text)) and text in self._text
        return not text or text in self._tokens or is_written or text == MARK.strip()

    def is_marker(self, needle: str) -> bool:
        """Also a tag, a command, punctuation, or two words that begin like a label of the template's."""
        label = _LABEL.fullmatch(f"{needle.strip().removesuffix(':')}:")
        if _LIKE_A_TAG.fullmatch(needle) or _COMMAND.fullmatch(needle) or self.has(needle):
            return True
        return not any(map(str.isalnum, needle)) or bool(label and label[1].lower() in self._labels)

    def is_hidden(self, needle: str, paths: Collection[str], changes: Sequence[Change]) -> bool:
        """Whether these changes, which the needle causes at these paths, are more than format.

        Ordinary words may cause none. A marker may move markers, and choose among the template's usual
        text. A tag may also take away a part of its own message, as with reasoning.
        """
        if not self.is_marker(needle):
            return True
        written = " ".join(text_of(piece for piece in each.added if not piece.is_input) for each in changes)
        if len(set(WORD.findall(_TAG.sub(" ", written))) - self._words - set(WORD.findall(needle))) > 1:
            return True
        if self.has(needle):
            return False
        lost = _input_words((piece for each in changes for piece in each.removed), needle)
        gained = _input_words((piece for each in changes for piece in each.added), needle)
        # Text that was written as JSON may only know the object that it is in.
        if not all(any(hit.startswith(path) for hit in paths) for path, _ in lost):
            return True
        old, new = [word for _, word in lost], [word for _, word in gained]
        if _LIKE_A_TAG.fullmatch(needle):
            return bool(set(old) - set(new) and set(new) - set(old))
        return old != [word for word in new if word in old]


def is_a_printed_date(change: Change, prompt: Rendered) -> bool:
    """Numbers and the calendar's names, or one word for another beside the clock's text."""
    if any(piece.is_input for piece in (*change.removed, *change.added)):
        return False
    old, new = (
        [word for word in WORD.findall(text_of(side)) if word.lower() not in _OF_DATES]
        for side in (change.removed, change.added)
    )
    if old == new:
        return True
    start, end = change.span
    around = prompt.origins_between(max(0, start - _NEAR), end + _NEAR)
    is_beside = any(origin.path == CLOCK or origin.kind == "unknown" for origin in around)
    return is_beside and len(old) == len(new) and sum(map(str.__ne__, old, new)) <= 2


def _input_words(pieces: Iterable[Piece], needle: str) -> list[tuple[str, str]]:
    own = set(WORD.findall(needle))
    words = (
        (piece.origin.path or "", word)
        for piece in pieces
        if piece.is_input
        for word in WORD.findall(piece.text)
    )
    return [(path, word) for path, word in words if word not in own]


def _own_text(prompt: Rendered) -> str:
    spans = zip(pairwise([0, *prompt.ends]), prompt.origins, strict=True)
    return "".join(prompt.text[start:end] if _is_own(origin) else "\0" for (start, end), origin in spans)


def _is_own(origin: Origin) -> bool:
    return origin.kind != "input" or (origin.path or "").endswith(".role")
