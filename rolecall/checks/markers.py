"""Text of the template that looks like a control token, and is not one in its tokenizer."""

import re
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import groupby

from rapidfuzz import process
from rapidfuzz.distance import DamerauLevenshtein

from rolecall.checks.passages import Passage
from rolecall.checks.probing import Outcome, Span
from rolecall.checks.trial import Trial
from rolecall.tokens.encoding import Token

_CANDIDATE = re.compile(
    r"(?:<\s?[|｜]\s?|[<\[])[^\s<>\[\]]{1,48}(?:\s?[|｜]?\s?>|\])?|[|｜]?\w[^\s<>\[\]]{2,48}[>\]]"
)
# Nobody writes these as prose.
_UNMISTAKABLE = re.compile(r"<[|｜]\w.*[|｜]>|</?s>|<(?:[be]os|(?:start|begin|end)_of_\w+)>")


def broken(trial: Trial, outcome: Outcome, tokens: list[Token]) -> Iterator[tuple[Passage, str | None]]:
    """Each broken marker among these tokens, with the token that was probably meant."""
    for start, end in _ordinary_spans(trial, outcome, tokens):
        for text, offset, near in _broken_in(outcome.text[start:end], trial.markers):
            yield Passage(outcome, (start + offset, start + offset + len(text))), near


def cause_in(trial: Trial, *passages: Passage) -> Hashable:
    """The cause to give a finding that a broken marker in one of these passages would explain."""
    for passage in passages:
        for marker, _ in broken(trial, passage.outcome, passage.tokens):
            return "marker", marker.text
    return None


def _ordinary_spans(trial: Trial, outcome: Outcome, tokens: list[Token]) -> Iterator[Span]:
    """What the template wrote, between its added tokens."""
    added = trial.marker_ids
    for is_added, run in groupby(tokens, lambda token: token.id in added):
        if not is_added:
            ordinary = list(run)
            yield from _joined(outcome.rendered.template_spans(ordinary[0].start, ordinary[-1].end))


def _joined(spans: Iterator[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        first = joined.pop()[0] if joined and joined[-1][1] == start else start
        joined.append((first, end))
    return joined


@lru_cache(maxsize=4096)
def _broken_in(text: str, known: frozenset[str]) -> list[tuple[str, int, str | None]]:
    found = []
    for match in _CANDIDATE.finditer(text):
        if match[0] not in known:
            spelled, near = _nearest(match[0], known)
            if near or _UNMISTAKABLE.fullmatch(spelled):
                found.append((spelled, match.start(), near))
    return found


def _nearest(text: str, known: frozenset[str]) -> tuple[str, str | None]:
    """The marker as it was spelled, and the token that was probably meant."""
    most_edits = 1 if len(text) < 10 else 2
    ranked = process.extract(text, sorted(known), scorer=DamerauLevenshtein.distance, score_cutoff=most_edits)
    same_letters = (token for token in sorted(known) if token.casefold() == text.casefold())
    for near in (*same_letters, *(token for token, _, _ in ranked)):
        if not _is_another_word(text, near):
            return text, near
    # One that lost its last character runs on into the next word.
    unclosed = (
        token for token in known if len(token) > 6 and text.startswith(token[:-1]) and text[-1] not in ">]"
    )
    meant = max(unclosed, key=len, default=None)
    return (meant[:-1], meant) if meant else (text, None)


def _is_another_word(text: str, near: str) -> bool:
    """`</tool>` and `<tools>` are not `<tool>` misspelled, nor is `<b>` a misspelled `<s>`."""
    if _UNMISTAKABLE.fullmatch(text):
        return False
    letters, near_letters = (re.sub(r"[\W_]", "", each).casefold() for each in (text, near))
    is_partner = text.replace("/", "") == near.replace("/", "") and text.count("/") != near.count("/")
    is_plural = letters != near_letters and letters.removesuffix("s") == near_letters.removesuffix("s")
    is_plain_tag = "|" in near and re.fullmatch(r"</?\w+>", text) is not None
    return is_partner or is_plural or is_plain_tag or (len(letters) < 4 and letters != near_letters)
