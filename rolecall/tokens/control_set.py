"""A template's control tokens, as its tokenizer meets them in a text."""

import json
import re
import threading
from collections.abc import Iterable
from functools import cached_property

from tokenizers import Tokenizer, models

from rolecall.tokens.boundaries import boundaries, pattern_of
from rolecall.tokens.encoding import unpadded
from rolecall.tokens.guarded import GuardedTokenizer, Placed
from rolecall.tokens.spelled import Spellings
from rolecall.tokens.vocabulary import Vocabulary

_SETS_PER_VOCABULARY = 8
_lock = threading.Lock()


class ControlSet:
    def __init__(self, vocabulary: Vocabulary, ids: frozenset[int]) -> None:
        self.ids = ids
        self.boundaries = boundaries(vocabulary, ids)
        self.boundary_pattern = pattern_of(self.boundaries)
        self.guarded = GuardedTokenizer(vocabulary, ids)
        self._vocabulary = vocabulary

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self._vocabulary, self.ids)

    def hits(self, text: str, tokens: Iterable[tuple[int, int, int]]) -> list[Placed]:
        """The control tokens among these, each without the whitespace that it swallowed."""
        return [
            Placed(token_id, *unpadded(text, start, end))
            for token_id, start, end in tokens
            if self.is_control(token_id, text, start, end)
        ]

    def spelled(self, text: str, start: int, end: int) -> list[Placed]:
        """The added control tokens that a range spells, whether or not the tokenizer matched them."""
        found = self._pattern.finditer(text, start, end)
        return [Placed(self.spellings.ids[match[0]], *match.span()) for match in found]

    def is_control(self, token_id: int, text: str, start: int, end: int) -> bool:
        """The unknown-token is no control token where it stands for a character that the vocabulary lacks."""
        if token_id not in self.ids:
            return False
        name = self._vocabulary.text(token_id) or ""
        covered = text[start:end]
        if name in covered or token_id != self._unknown_id:
            return True
        normalizer = self._vocabulary.tokenizer.normalizer
        return bool(normalizer) and name in normalizer.normalize_str(covered)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return pattern_of(self.spellings.ids)

    @cached_property
    def _unknown_id(self) -> int | None:
        model = self._vocabulary.tokenizer.model
        if isinstance(model, models.Unigram):
            return json.loads(Tokenizer(model).to_str())["model"]["unk_id"]  # type: ignore[no-any-return]
        return model.token_to_id(model.unk_token) if model.unk_token else None


def control_set(vocabulary: Vocabulary, ids: frozenset[int]) -> ControlSet:
    """Kept on the vocabulary, since versions share it and an edit seldom changes it."""
    with _lock:
        known = vocabulary.control_sets
        if ids not in known:
            if len(known) >= _SETS_PER_VOCABULARY:
                del known[next(iter(known))]
            known[ids] = ControlSet(vocabulary, ids)
        found: ControlSet = known[ids]
        return found
