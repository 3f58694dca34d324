"""An answer's IDs, as they follow those that a server would prompt with."""

from typing import NamedTuple

from rapidfuzz.distance import Prefix

from rolecall.template import Template

# In tokens: the most of a generation prompt, and enough of its end to tell how it opens the answer.
_LOOK_BACK, _OPENING = 8, 3
_REWRITTEN = (
    "The template writes other text before the finished answer than this prompt, which is a server's."
)
_NO_REASONING = (
    "A server's prompt does not lead to the answer's reasoning, so this has the template's text before that. "
    "A variable such as enable_thinking may be missing."
)


class Answer(NamedTuple):
    """`differs` says how the template's text before the finished answer is not the server's prompt."""

    prompt: list[int]
    ids: list[int]
    differs: str = ""


def answer_of(template: Template, prompt: list[int], whole: list[int], mask: bytes, reasoning: str) -> Answer:
    """`whole` is the conversation that ends with the answer, and `mask` marks that answer in it.

    `reasoning` is the answer's, which the template may not have written.
    """
    first = mask.find(1) if 1 in mask else min(len(prompt), len(whole))
    whole = whole[: _with_stop(template, whole, max(mask.rfind(1) + 1, first), first)]
    if whole[: len(prompt)] == prompt:
        return Answer(prompt, whole[len(prompt) :])
    shared = Prefix.similarity(prompt, whole)
    if (parted := _parted(template, _bytes(template, prompt[shared:]), whole[shared:])) is not None:
        return Answer(prompt, parted)
    # After a prompt that has closed the reasoning, an answer's own would make a turn that is malformed.
    reasons = reasoning and reasoning.encode() in _bytes(template, whole[first:])
    if reasons and whole[:first][-_OPENING:] != prompt[-_OPENING:]:
        return Answer(whole[:first], whole[first:], _NO_REASONING)
    if shared >= first:
        # Two different markers may start alike, so the prompt has written only those that it shares whole.
        asked, written = (_bytes(template, ids[first:]) for ids in (prompt, whole))
        ends = [at for at, byte in enumerate(asked, 1) if byte in b">\n" and written.startswith(asked[:at])]
        parted = _parted(template, asked[: max(ends, default=0)], whole[first:])
        return Answer(prompt, parted or whole[first:], _REWRITTEN)
    # Tags may take in the generation prompt, which must not come twice.
    again = next((n for n in range(_LOOK_BACK, 0, -1) if whole[first : first + n] == prompt[-n:]), 0)
    return Answer(prompt, whole[first + again :], _REWRITTEN)


def _with_stop(template: Template, whole: list[int], end: int, first: int) -> int:
    """A template's `{% generation %}` tags may close before its stop."""
    stops = (at + 1 for at in range(first, len(whole)) if whole[at] in template.stop_ids)
    return max(end, next(stops, end))


def _parted(template: Template, tail: bytes, whole: list[int]) -> list[int] | None:
    """Where `whole` starts with a prompt's `tail` in other tokens, the rest is spelled anew."""
    if not _bytes(template, whole).startswith(tail):
        return None
    merged, end = b"", 0
    while end < len(whole) and (len(merged) < len(tail) or not _is_text(merged)):
        merged, end = merged + template.piece(whole[end]), end + 1
    if not _is_text(rest := merged[len(tail) :]):
        return None
    # SentencePiece puts a space before a text, so the rest is also tried after a line of its own.
    for lead in ("", "\n"):
        ids = template.encode_text(lead + rest.decode()).ids[len(template.encode_text(lead).ids) :]
        if _bytes(template, ids) == rest and set(ids).isdisjoint(template.control_ids):
            return [*ids, *whole[end:]]
    return None


def _bytes(template: Template, ids: list[int]) -> bytes:
    return b"".join(map(template.piece, ids))


def _is_text(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data
