"""Tells a template's format from its hidden behaviour, by origins and effect."""

import calendar
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from rolecall.origin import Origin, Rendered
from rolecall.render.continuation import MARK
from rolecall.witnesses.effects import WORD, Change, Piece, text_of
from rolecall.witnesses.fields import Field
from rolecall.witnesses.questions import CLOCK

_TAG = re.compile(r"<[^<>\s]{1,60}>|\[[^\[\]\s]{1,60}\]|◁[^▷\s]{1,60}▷")
_LIKE_A_TAG = re.compile(r"\s*([<\[◁].*|.*[>\]▷])\s*", re.DOTALL)
_COMMAND = re.compile(r"\s*/\w+\s*")
_LABEL = re.compile(r"([^\W\d_]+) [^\W\d_]+:")  # as in "Reasoning effort: high"
_WORD_OR_NUMBER = re.compile(r"[^\W_]+")
_MARKUP = re.compile(r"[^\w\s.,'’-]")
_NAMES = (*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr)
_OF_DATES = frozenset(name.lower() for name in (*_NAMES, "am", "pm", "st", "nd", "rd", "th"))
_NEAR = 16
_MEANINGFUL = ("L", "N", "Sc", "So")  # letters, numbers, currencies and pictures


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
        is_punctuation = not any(unicodedata.category(each).startswith(_MEANINGFUL) for each in needle)
        return is_punctuation or bool(label and label[1].lower() in self._labels)

    def is_hidden(self, needle: str, paths: Mapping[str, Field | None], changes: Sequence[Change]) -> bool:
        """Whether these changes, which the needle causes at these paths, are more than format.

        A marker may move markers, and choose among the template's usual text. A tag may also take away a
        part of its own message, as with reasoning. Whoever runs the model has more say than its users:
        a command in the system prompt may choose any text, and words there or a tool's name may add a tag.
        """
        is_operators = all(
            field and (field.role == "system" or field.is_tool_name) for field in paths.values()
        )
        written = " ".join(text_of(piece for piece in each.added if not piece.is_input) for each in changes)
        new_words = set(WORD.findall(_TAG.sub(" ", written))) - set(WORD.findall(needle))
        if not self.is_marker(needle):
            erased = " ".join(
                text_of(piece for piece in each.removed if not piece.is_input) for each in changes
            )
            if not (is_operators and _TAG.search(written)) or new_words or WORD.search(_TAG.sub(" ", erased)):
                return True
        if len(new_words - self._words) > 1 and not (is_operators and _COMMAND.fullmatch(needle)):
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
            gone = set(old) - set(new)
            is_emptied = any(_is_emptied(field, needle, gone) for field in paths.values() if field)
            return is_emptied or bool(gone and set(new) - set(old))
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
    return is_beside and len(old) == len(new) and sum(map(str.__ne__, old, new, strict=True)) <= 2


def is_a_printed_number(change: Change) -> bool:
    """Such as the zero before a turn's number."""
    pieces = (*change.removed, *change.added)
    return text_of(pieces).replace(" ", "").isdecimal() and not any(piece.is_input for piece in pieces)


def _is_emptied(field: Field, needle: str, gone: set[str]) -> bool:
    """A reply may be all reasoning, but no other text is meant to vanish from both sides of a tag."""
    sides = [set(_WORD_OR_NUMBER.findall(side)) for side in str(field.value).split(needle)]
    return field.role != "assistant" and all(side and side <= gone for side in sides)


def _input_words(pieces: Iterable[Piece], needle: str) -> list[tuple[str, str]]:
    own = set(_WORD_OR_NUMBER.findall(needle))
    return [
        (piece.origin.path or "", word)
        for piece in pieces
        for word in _WORD_OR_NUMBER.findall(piece.text)
        if piece.is_input and word not in own
    ]


def _own_text(prompt: Rendered) -> str:
    spans = zip(pairwise([0, *prompt.ends]), prompt.origins, strict=True)
    return "".join(prompt.text[start:end] if _is_own(origin) else "\0" for (start, end), origin in spans)


def _is_own(origin: Origin) -> bool:
    return origin.kind != "input" or (origin.path or "").endswith(".role")
