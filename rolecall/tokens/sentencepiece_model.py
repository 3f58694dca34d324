"""A SentencePiece model as a `tokenizer.json` that gives the sentencepiece library's IDs."""

import base64
import json
from typing import Any

from tokenizers import Tokenizer
lazy from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

from rolecall.errors import LoadError
from rolecall.tokens import pipelines
from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.pipelines import Json

NAMES = ("tokenizer.model", "spiece.model")

_NORMAL, _UNKNOWN, _CONTROL, _USER_DEFINED = range(1, 5)
_UNIGRAM, _BPE = 1, 2
_SAMPLES = (
    "Do you sell inner tubes for road bikes? It's 48 mm, or 60.",
    "  Two spaces,  1 list:\n\n1. tubes\n\tif a < b:\r\n        return  ",
    "Größe 700×28c? 自転車のチューブ 🚲 ﬁve ＡＢ Привет",
)
_REMEDY = "Add the model's tokenizer.json, or choose the loader `transformers` and check its IDs."


class Model:
    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        try:
            messages: Any = sentencepiece_model_pb2
            self._proto = messages.ModelProto.FromString(data)
            self._library = SentencePieceProcessor()
            self._library.LoadFromSerializedProto(data)
        except Exception:
            raise LoadError(
                f"{name} is cut short, or is not a SentencePiece model (it may be a Git LFS pointer or a "
                "tiktoken file). Add the model's tokenizer.json."
            ) from None
        self.texts: list[str] = [piece.piece for piece in self._proto.pieces]

    @property
    def special_tokens(self) -> dict[str, str]:
        ids = {
            f"{name}_token": getattr(self._library, f"{name}_id")() for name in ("bos", "eos", "unk", "pad")
        }
        return {name: self.texts[token_id] for name, token_id in ids.items() if token_id >= 0}

    def pipeline(self) -> Json:
        """Checked against the library on a few texts, since some of its options have no counterpart."""
        built = self._pipeline()
        with tokenizer_errors(f"{self._name} cannot be loaded"):
            tokenizer = Tokenizer.from_str(json.dumps(built))
            for text in _SAMPLES:
                if tokenizer.encode(text).ids != self._library.encode(text):
                    raise LoadError(f"Rolecall cannot give {self._name}'s own IDs for {text!r}. {_REMEDY}")
        return built

    def _pipeline(self) -> Json:
        spec = self._proto.normalizer_spec
        # An added token cuts the text in two, and each half would then get its own first space.
        cuts_cleanly = not (spec.add_dummy_prefix or spec.remove_extra_whitespaces)
        kinds = (_UNKNOWN, _CONTROL, _USER_DEFINED) if cuts_cleanly else (_UNKNOWN, _CONTROL)
        added = [
            pipelines.added_token(index, piece.piece, piece.type != _USER_DEFINED)
            for index, piece in enumerate(self._proto.pieces)
            if piece.type in kinds
        ]
        symbols = [] if cuts_cleanly else list(self._scores(_USER_DEFINED))
        return pipelines.pipeline(
            self._model(bool(symbols)),
            added,
            normalizer=self._normalizer(),
            pre_tokenizer=pipelines.split(_longest_of(symbols)) if symbols else None,
            decoder=pipelines.spaces_decoder(spec.add_dummy_prefix),
        )

    def _model(self, has_symbols: bool) -> Json:
        spec, unknown = self._proto.trainer_spec, self._library.unk_id()
        if spec.model_type == _UNIGRAM:
            # The lowest score decides what an unknown character costs, so the rest must not undercut it.
            scores = self._scores(_NORMAL) | dict.fromkeys(self._scores(_USER_DEFINED), 0.0)
            lowest = min(scores.values(), default=0.0)
            vocab = [(text, scores.get(text, lowest)) for text in self.texts]
            return {"type": "Unigram", "unk_id": unknown, "byte_fallback": spec.byte_fallback, "vocab": vocab}
        if spec.model_type != _BPE:
            raise LoadError(f"{self._name} is a word or character model, not Unigram or BPE. {_REMEDY}")
        return {
            "type": "BPE",
            "unk_token": self.texts[unknown],
            "fuse_unk": True,
            "byte_fallback": spec.byte_fallback,
            "ignore_merges": has_symbols,
            "vocab": {text: index for index, text in enumerate(self.texts)},
            "merges": pipelines.merges_by_score(self._scores(_NORMAL)),
        }

    def _normalizer(self) -> Json:
        spec, first = self._proto.normalizer_spec, []
        if spec.precompiled_charsmap:
            table = base64.b64encode(spec.precompiled_charsmap).decode()
            first.append({"type": "Precompiled", "precompiled_charsmap": table})
        if spec.remove_extra_whitespaces:
            first += [pipelines.replace(" {2,}", " ", "Regex"), pipelines.replace(r"\A | \z", "", "Regex")]
        return pipelines.spaces_normalizer(spec.add_dummy_prefix, first)

    def _scores(self, kind: int) -> dict[str, float]:
        return {piece.piece: piece.score for piece in self._proto.pieces if piece.type == kind}


def _longest_of(texts: list[str]) -> str:
    ordered = sorted(texts, key=len, reverse=True)
    return "|".join("".join(rf"\x{{{ord(character):x}}}" for character in text) for text in ordered)
