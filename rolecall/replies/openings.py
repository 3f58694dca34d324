"""The start of a reply that its prompt has already written, such as `<think>`."""

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

from rolecall.replies.marks import TOKEN
from rolecall.replies.transcribing import Transcriber
from rolecall.tokens.encoding import Encoding

if TYPE_CHECKING:
    from rolecall.replies.parser import Language

Prompt = str | Encoding | Sequence[SupportsIndex] | None

_FIRST_LOOK = 16


def opening_of(prompt: Prompt, language: Language) -> str:
    """As marked text. Only as much of the prompt's end is read as that takes."""
    if prompt is None:
        return language.marks.marked(language.grammar.form.opened)
    given: Any = prompt.ids if isinstance(prompt, Encoding) else prompt
    size = len(given) if isinstance(given, str) else _FIRST_LOOK
    while True:
        tail = _marked(given[max(len(given) - size, 0) :], language)
        header = language.grammar.header
        headers = list(header.whole.finditer(tail)) if header else []
        opening = tail[headers[-1].end() :].removeprefix(header.after) if headers else tail
        is_past_reply = _has_ended(opening, language)
        if headers and not is_past_reply:
            return opening
        if is_past_reply or size >= len(given):
            return _opened_reasoning(tail, language)
        size *= 8


def seed_of(prompt: Prompt) -> bytes:
    """What tells it from the other prompts of its conversation, at no cost for a long list of IDs."""
    if isinstance(prompt, str | None):
        return (prompt or "").encode(errors="replace")
    ids = prompt.ids if isinstance(prompt, Encoding) else prompt
    return repr([len(ids), *map(operator.index, ids[-_FIRST_LOOK:])]).encode()


def _marked(given: Any, language: Language) -> str:
    if isinstance(given, str):
        return language.marks.marked(given.encode(errors="replace").decode())
    transcriber = Transcriber(language, is_opening=False)
    return transcriber.of(given) + transcriber.flush() + transcriber.after


def _has_ended(text: str, language: Language) -> bool:
    """Whether it holds what no reply does. Some templates write no header after a tool's result."""
    tokens = (language.marks.token_at(text, found.start()) for found in TOKEN.finditer(text))
    return bool(language.stops.pattern.search(text)) or any(
        token not in language.grammar.spelling and token not in language.grammar.header.text
        for token in tokens
    )


def _opened_reasoning(tail: str, language: Language) -> str:
    opening = language.marks.marked(language.grammar.reasoning_open.text)
    return tail[tail.rindex(opening) :] if opening and tail.rstrip().endswith(opening) else ""
