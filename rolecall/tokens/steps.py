"""The steps that a loaded tokenizer takes around its model, as `tokenizer.json` has them."""

import json
from typing import Any

from tokenizers import Tokenizer

Step = dict[str, Any]


def normalizer_steps(tokenizer: Tokenizer) -> list[Step]:
    return _steps_of(tokenizer.normalizer, "normalizers")


def pre_tokenizer_steps(tokenizer: Tokenizer) -> list[Step]:
    return _steps_of(tokenizer.pre_tokenizer, "pretokenizers")


def decoder_steps(tokenizer: Tokenizer) -> list[Step]:
    return _steps_of(tokenizer.decoder, "decoders")


def _steps_of(stage: Any, key: str) -> list[Step]:
    return [] if stage is None else _flat(json.loads(stage.__getstate__()), key)


def _flat(step: Step, key: str) -> list[Step]:
    return [each for inner in step[key] for each in _flat(inner, key)] if key in step else [step]
