"""The `tokenizers` library, which every other back end must equal."""

from collections.abc import Sequence

from tokenizers import Tokenizer

from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.ragged import Ragged


class Reference:
    name = "tokenizers"
    device = "cpu"

    def __init__(self, tokenizer: Tokenizer, notes: Sequence[str] = ()) -> None:
        self._tokenizer, self.notes = tokenizer, notes

    def noting(self, *notes: str) -> Reference:
        return Reference(self._tokenizer, notes)

    def encode(self, texts: Sequence[str]) -> Ragged:
        with tokenizer_errors("The tokenizer cannot encode this text"):
            found = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return Ragged.of([encoding.ids for encoding in found])
