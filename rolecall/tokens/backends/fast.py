"""The fastokens library."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from rolecall.tokens import pipelines
from rolecall.tokens.backends.interface import Backend
from rolecall.tokens.failures import is_failure, tokenizer_errors
from rolecall.tokens.ragged import Ragged, offsets_of
from rolecall.tokens.steps import pre_tokenizer_steps
from rolecall.tokens.vocabulary import Vocabulary

# Its regex engine takes U+180E for a space, and does not know the numbers that Unicode 17 added.
_MISREAD = tuple(map(chr, (0x180E, *range(0x11DE0, 0x11DEA), *range(0x16FF4, 0x16FF7))))
# Single digits and then GPT-2's pattern, as one pattern. fastokens is three times as fast with it.
_DIGITS_THEN_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s+(?![^\s\p{N}])|\s+"
# What a `Metaspace` step does, which fastokens lacks: a text starts with one mark, even if it has its own.
_METASPACE = [
    *pipelines.spaces_normalizer(has_prefix=True)["normalizers"],
    pipelines.replace(r"\A▁▁", pipelines.SPACE, "Regex"),
]


class Fast:
    """A text that fastokens rejects or misreads goes to `reference`. A tokenizer that it rejects raises."""

    name = "fastokens"
    device = "cpu"
    notes = ()

    def __init__(self, snapshot: bytes, vocabulary: Vocabulary, reference: Backend) -> None:
        import fastokens

        self._reference = reference
        with tokenizer_errors("fastokens cannot load this tokenizer"):
            self._tokenizer = fastokens.Tokenizer.from_json_str(source_of(snapshot, vocabulary))
            self._tokenizer.no_truncation()

    def encode(self, texts: Sequence[str]) -> Ragged:
        if not any(map(_is_misread, texts)):
            try:
                ids, offsets = self._tokenizer.encode_batch_flat(list(texts))
                return Ragged(np.frombuffer(ids, np.int32), np.frombuffer(offsets, np.int64))
            except ValueError:  # Such as for a byte that has no token. It does not say in which text.
                pass
        found = list(map(self._alone, texts))
        sizes = np.fromiter(map(len, found), np.int64, len(found))
        return Ragged(np.frombuffer(b"".join(found), np.int32), offsets_of(sizes // 4))

    def encode_prompt(self, text: str) -> list[int] | None:
        """None for a text that it rejects or misreads."""
        try:
            return None if _is_misread(text) else self._tokenizer.encode(text).ids
        except BaseException as error:
            if not is_failure(error):
                raise
            return None

    def _alone(self, text: str) -> bytes:
        if not _is_misread(text):
            try:
                return bytes(self._tokenizer.encode_batch_flat([text])[0])
            except ValueError:
                pass
        return self._reference.encode([text]).ids.tobytes()


def _is_misread(text: str) -> bool:
    return not text.isascii() and any(map(text.__contains__, _MISREAD))


def source_of(snapshot: bytes, vocabulary: Vocabulary) -> str:
    match pre_tokenizer_steps(vocabulary.tokenizer):
        case [
            {"type": "Digits", "individual_digits": True},
            {"type": "ByteLevel", "use_regex": True, "add_prefix_space": False} as byte_level,
        ]:
            steps: list[Any] = [pipelines.split(_DIGITS_THEN_GPT2), {**byte_level, "use_regex": False}]
            pre_tokenizer = {"type": "Sequence", "pretokenizers": steps}
            return json.dumps({**json.loads(snapshot), "pre_tokenizer": pre_tokenizer})
        case [{"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": False}] if not (
            vocabulary.tokenizer.normalizer or any(token.normalized for token in vocabulary.added.values())
        ):
            normalizer = {"type": "Sequence", "normalizers": _METASPACE}
            return json.dumps({**json.loads(snapshot), "normalizer": normalizer, "pre_tokenizer": None})
    return snapshot.decode()
