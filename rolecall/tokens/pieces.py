"""The bytes that each token stands for."""

import re
from typing import Any

from tokenizers import Tokenizer

from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.steps import decoder_steps

_BYTE_TOKEN = re.compile(r"<0x([0-9A-Fa-f]{2})>")
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
# Byte-level vocabularies spell printable bytes as themselves, and the rest from U+0100 upwards.
BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + index): byte for index, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))
}
_ANCHOR = "a"
_SPELLING = frozenset(BYTE_OF)
_AS_BYTES = str.maketrans(BYTE_OF)


class Pieces(dict[int, bytes]):
    """Token ID to bytes, worked out on first use from the tokenizer's own decoder."""

    def __init__(self, tokenizer: Tokenizer, added: dict[int, Any]) -> None:
        self._tokenizer = tokenizer
        self._added = added
        self._decoder = tokenizer.decoder
        steps = decoder_steps(tokenizer)
        self._kinds = {step["type"] for step in steps}
        self._word_end = next((step["suffix"] for step in steps if step["type"] == "BPEDecoder"), None)

    def __missing__(self, token_id: int) -> bytes:
        token = self._tokenizer.id_to_token(token_id)
        if token is None:
            raise KeyError(token_id)
        piece = self[token_id] = self._bytes_of(token, token_id in self._added)
        return piece

    def sizes(self, ids: list[int]) -> list[int]:
        """A byte-level token has a character for each byte, so a dataset need not work out every piece."""
        if "ByteLevel" in self._kinds and self._added.keys().isdisjoint(ids):
            tokens: list[Any] = list(map(self._tokenizer.id_to_token, ids))
            if None not in tokens and _SPELLING.issuperset("".join(tokens)):
                return list(map(len, tokens))
        return [len(self[each]) for each in ids]

    def opening(self, token_id: int) -> bytes:
        """The piece at the very start of a text, where SentencePiece drops the space that it added."""
        piece = self[token_id]
        if not piece.startswith(b" ") or "ByteLevel" in self._kinds:
            return piece
        return piece if self._decode([self._tokenizer.id_to_token(token_id)]).encode() == piece else piece[1:]

    def _bytes_of(self, token: str, is_added: bool) -> bytes:
        if "ByteLevel" in self._kinds:
            is_spelled = not is_added and _SPELLING.issuperset(token)
            return token.translate(_AS_BYTES).encode("latin-1") if is_spelled else token.encode()
        if "ByteFallback" in self._kinds and (byte := _BYTE_TOKEN.fullmatch(token)):
            return bytes.fromhex(byte[1])
        if self._word_end:
            return token.replace(self._word_end, " ").encode()
        return self._decode([_ANCHOR, token]).removeprefix(_ANCHOR).encode()

    def _decode(self, tokens: list[Any]) -> str:
        with tokenizer_errors("The tokenizer cannot decode its own token"):
            return str(self._decoder.decode(tokens)) if self._decoder else " ".join(tokens)
