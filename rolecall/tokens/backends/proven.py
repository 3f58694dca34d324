"""Holding any back end to `tokenizers`: a proof when it is loaded, and a spot check of each batch."""

import zlib
from collections.abc import Sequence

import numpy as np
import tokenizers

from rolecall.errors import RolecallError
from rolecall.io import cache
from rolecall.tokens.backends.interface import Backend
from rolecall.tokens.backends.reference import Reference
from rolecall.tokens.backends.sample import hard_sample
from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.ragged import Ragged
from rolecall.tokens.vocabulary import Vocabulary

CHECKED_ONE_IN = 256


class Proven:
    """It is the candidate until that fails or differs once. From then on it is `tokenizers`, and says why."""

    def __init__(self, candidate: Backend, vocabulary: Vocabulary, identity: Sequence[str] = ()) -> None:
        """A proof that passes is kept in the user's cache, if `identity` names all that the candidate is."""
        self._reference = Reference(vocabulary.tokenizer)
        self.current = candidate
        sample = hard_sample(list(vocabulary.added.values()))
        proof = cache.entry("proofs", [*identity, tokenizers.__version__, *sample])
        if identity and cache.read(proof) is not None:
            return
        if self._checked(candidate, sample, slice(None), "the sample that it is proved on") and identity:
            cache.write(proof, b"")

    @property
    def name(self) -> str:
        return self.current.name

    @property
    def device(self) -> str:
        return self.current.device

    @property
    def notes(self) -> Sequence[str]:
        return self.current.notes

    def encode(self, texts: Sequence[str]) -> Ragged:
        current = self.current
        if isinstance(current, Reference) or not texts:
            return self._reference.encode(texts)
        # The start varies with the batch, so that the checks do not all fall on the same kind of text.
        start = zlib.crc32(texts[len(texts) // 2][:200].encode()) % min(len(texts), CHECKED_ONE_IN)
        found = self._checked(current, texts, slice(start, None, CHECKED_ONE_IN), "a batch")
        return self._reference.encode(texts) if found is None else found

    def _checked(self, candidate: Backend, texts: Sequence[str], spots: slice, what: str) -> Ragged | None:
        try:
            with tokenizer_errors(f"{candidate.name} failed on {what}"):
                found = candidate.encode(texts)
                if self._agrees(found, texts, spots):
                    return found
            reason = f"{candidate.name} gave other IDs than tokenizers for {what}"
        except RolecallError as error:
            reason = str(error).rstrip(".")
            if spots != slice(None):
                self._reference.encode(texts)  # If this raises too, the text is at fault.
        self.current = self._reference.noting(*candidate.notes, f"{reason}, so tokenizers took over.")
        return None

    def _agrees(self, found: Ragged, texts: Sequence[str], spots: slice) -> bool:
        if len(found.offsets) != len(texts) + 1:
            return False
        ours, theirs = found.take(np.arange(len(texts))[spots]), self._reference.encode(texts[spots])
        return np.array_equal(ours.offsets, theirs.offsets) and np.array_equal(ours.ids, theirs.ids)
