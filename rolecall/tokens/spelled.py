"""Finding control tokens by their spelling, which is much faster than by the offsets of all tokens."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby

from tokenizers.models import BPE

from rolecall.tokens import pipelines
from rolecall.tokens.boundaries import alternatives
from rolecall.tokens.pipelines import SPACE
from rolecall.tokens.steps import normalizer_steps
from rolecall.tokens.vocabulary import Vocabulary

_SPACES_ONLY = pipelines.spaces_normalizer(has_prefix=True)["normalizers"]


class Spellings:
    def __init__(self, vocabulary: Vocabulary, control_ids: Collection[int]) -> None:
        added, steps = vocabulary.added, normalizer_steps(vocabulary.tokenizer)
        self.ids = {added[each].content: each for each in control_ids if each in added}
        normalized = {text: each for text, each in self.ids.items() if steps and added[each].normalized}
        # SentencePiece's normalizer only turns spaces into its own sign, which no other text then becomes.
        is_harmless = all(step in _SPACES_ONLY for step in steps) and not {" ", SPACE} & set(
            "".join(normalized)
        )
        self._normalized = frozenset(normalized.values())
        self._indirect = frozenset(each for each in control_ids if _is_piece(vocabulary, each))
        self._indirect |= frozenset() if is_harmless else self._normalized
        # A pattern for each first character, since `re` is only quick to look for a single one.
        # The look-ahead also finds a token that starts inside another.
        self._patterns = [
            re.compile(f"{re.escape(first)}(?=({alternatives([text[1:] for text in texts])}))")
            for first, texts in groupby(sorted(self.ids), lambda text: text[0])
        ]

    def explain(self, text: str, ids: list[int]) -> bool:
        """Whether each control token among a text's IDs is sure to come from its exact spelling alone."""
        if self._indirect and not self._indirect.isdisjoint(ids):
            return False
        return not (self._normalized and SPACE in text) or self._normalized.isdisjoint(ids)

    def size_in(self, text: str) -> int:
        """The lengths of the longest token at each place that spells one, added up.

        A text with gaps in place of some of its parts has the same sum only if no token touches those.
        """
        size = 0
        for pattern in self._patterns:
            found = pattern.findall(text)
            size += len(found) + len("".join(found))
        return size

    def in_text(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The ID, start and end of the longest token at each place that spells one."""
        for pattern in self._patterns:
            for found in pattern.finditer(text):
                yield self.ids[text[found.start() : found.end(1)]], found.start(), found.end(1)


def _is_piece(vocabulary: Vocabulary, token_id: int) -> bool:
    """Whether the tokenizer's model can give it, for text that no added token has matched."""
    model = vocabulary.tokenizer.model
    if (piece := model.id_to_token(token_id)) is None:
        return False
    if (
        token_id not in vocabulary.added
        or not isinstance(model, BPE)
        or model.dropout
        or model.continuing_subword_prefix
    ):
        return True
    if model.end_of_word_suffix or "<0x" in piece:
        return True
    if model.unk_token and model.unk_token in piece and not _has_every_byte(model):
        return True
    # Merges that make a piece within some word also make it when it stands alone.
    return [each.id for each in model.tokenize(piece)] == [token_id]


def _has_every_byte(model: BPE) -> bool:
    return model.byte_fallback and all(
        model.token_to_id(f"<0x{byte:02X}>") is not None for byte in range(256)
    )
