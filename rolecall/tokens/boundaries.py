"""The control tokens before which a text can be cut without changing any ID.

`tokenizers` first splits a text at its added tokens, and then treats each stretch alone. Cutting
just before such a token gives the same result, as long as it is sure to match where it is spelled.
The token stays at the head of its stretch, which keeps `rstrip` and SentencePiece's first space right.
"""

import re
from collections.abc import Collection, Iterable
from itertools import groupby

from tokenizers import AddedToken

from rolecall.io.prefixes import shared_start
from rolecall.tokens.vocabulary import Vocabulary

_MOST_WORK = 50_000_000
_DEEPEST = 8


def boundaries(vocabulary: Vocabulary, control_ids: Collection[int]) -> dict[str, int]:
    candidates = {
        token.content: token_id
        for token_id, token in vocabulary.added.items()
        if token_id in control_ids and _matches_alone(token)
    }
    contested = _contested(candidates, [text for text, _ in vocabulary.added_texts.values()])
    return {text: token_id for text, token_id in candidates.items() if text not in contested}


def pattern_of(texts: Iterable[str]) -> re.Pattern[str]:
    """A pattern for the longest of these texts."""
    return re.compile(alternatives(list(texts)) or "(?!)")


def alternatives(texts: list[str], depth: int = 0) -> str:
    """Grouped by how they start, since `re` tries each in turn and a tokenizer may have thousands."""
    if depth == _DEEPEST or len(texts) < 2:
        return "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    found = []
    for _, group in groupby(sorted(texts, reverse=True), lambda text: text[:1]):
        alike = list(group)
        start = shared_start(*alike)
        found.append(
            f"{re.escape(start)}(?:{alternatives([text[len(start) :] for text in alike], depth + 1)})"
        )
    return "|".join(found)


def _matches_alone(token: AddedToken) -> bool:
    # A neighbour that must be a whole word looks at this token's first character.
    opens_cleanly = bool(re.match(r"[^\w\s]", token.content))
    return opens_cleanly and not (token.normalized or token.lstrip or token.single_word)


def _contested(candidates: Collection[str], added: Collection[str]) -> set[str]:
    """Candidates that another added token could overlap from the left, or outrun from the same start."""
    openers = {text[0] for text in candidates}
    # The stems grow with the cube of a token's length. It is always right not to cut.
    if sum(len(text) ** 2 * sum(map(text.count, openers.intersection(text))) for text in added) > _MOST_WORK:
        return set(candidates)
    tails = {text[i:] for text in added for i in range(1, len(text)) if text[i] in openers}
    stems = {text[:end] for text in [*tails, *added] if text[:1] in openers for end in range(1, len(text))}
    return {
        text
        for text in candidates
        if text in stems or any(text[:end] in tails for end in range(1, len(text) + 1))
    }
