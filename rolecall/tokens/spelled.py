"""Finding control tokens by their spelling, which is much faster than by the offsets of all tokens."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby

from tokenizers.models import BPE

from rolecall.tokens.vocabulary import Vocabulary


class Spellings:
    """A control ID that is not `elusive` only ever comes from text that spells it exactly."""

    def __init__(self, vocabulary: Vocabulary, control_ids: Collection[int]) -> None:
        added = vocabulary.added_texts
        self.ids = {added[each][0]: each for each in control_ids if each in added}
        self.elusive = frozenset(each for each in control_ids if _is_elusive(vocabulary, each))
        # A pattern for each first character, since `re` is only quick to look for a single one.
        # The look-ahead also finds a token that starts inside another.
        ordered = sorted(self.ids, key=lambda text: (text[0], -len(text)))
        self._patterns = [
            re.compile(f"{re.escape(first)}(?=({'|'.join(re.escape(text[1:]) for text in texts)}))")
            for first, texts in groupby(ordered, lambda text: text[0])
        ]

    def are_all_in(self, text: str, part: str) -> bool:
        """Whether each token that a text spells lies in this part of it, which has gaps for the rest."""
        for pattern in self._patterns:  # noqa: SIM110 - This runs for every prompt.
            if pattern.findall(text) != pattern.findall(part):
                return False
        return True

    def in_text(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The ID, start and end of the longest token at each place that spells one."""
        for pattern in self._patterns:
            for found in pattern.finditer(text):
                yield self.ids[text[found.start() : found.end(1)]], found.start(), found.end(1)


def _is_elusive(vocabulary: Vocabulary, token_id: int) -> bool:
    """Whether other text can give it too: by way of a normalizer, or as a piece of the model."""
    tokenizer, token = vocabulary.tokenizer, vocabulary.added.get(token_id)
    if token is None or (token.normalized and tokenizer.normalizer is not None):
        return True
    model = tokenizer.model
    if (piece := model.id_to_token(token_id)) is None:
        return False
    if not isinstance(model, BPE) or model.dropout or model.continuing_subword_prefix:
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
