"""The loader `file` gives without transformers exactly what it gives with it."""

import json
import random

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from rolecall.errors import LoadError
from rolecall.formats import hub, tokenizer_file, transformers_calls
from rolecall.formats.model_files import ModelFiles
from rolecall.tokens.failures import tokenizer_errors
from tests.models import GPT2, SMOLLM, T5, corpus

TEXTS = ["<s>", "</s>", "<pad>", "<new>", "<Other>", "a", "ab", " b"]
NAMES = ["bos_token", "eos_token", "pad_token", "mask_token", "image_token", "boi_token"]
FLAGS = ["lstrip", "rstrip", "single_word", "normalized", "special"]


def direct(files):
    with tokenizer_errors("declined"):
        text = files.files["tokenizer.json"].decode()
        tokenizer, special = tokenizer_file.read(text, transformers_calls.safe_configs(files))
    return tokenizer.to_str(), list(special.items())


def by_transformers(files):
    tokenizer = transformers_calls.tokenizer_of(files, "file")
    return tokenizer.backend_tokenizer.to_str(), list(tokenizer.special_tokens_map.items())


def some(rng, items):
    return rng.sample(items, rng.randint(0, min(4, len(items))))


def pipeline(rng):
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 1, "ab": 2, "<s>": 3, "</s>": 4}, [("a", "b")]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    if rng.random() < 0.3:
        tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.add_special_tokens(some(rng, TEXTS))
    tokenizer.add_tokens(some(rng, TEXTS))
    if rng.random() < 0.5:
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 3)])
    if rng.random() < 0.2:
        tokenizer.enable_padding(pad_token=rng.choice(TEXTS), length=rng.choice([None, 8]), direction="left")
    if rng.random() < 0.2:
        tokenizer.enable_truncation(16, stride=2)
    return tokenizer.to_str().encode()


def generated(rng):
    def flags(text=None):
        return {"content": text or rng.choice(TEXTS)} | {
            flag: rng.random() < 0.5 for flag in some(rng, FLAGS)
        }

    def token(typed=True):
        if rng.random() < 0.01:
            return rng.choice(["", 3, True, [], flags()])
        return rng.choice([rng.choice(TEXTS), flags() | ({"__type": "AddedToken"} if typed else {})])

    def named(typed=True):
        return {name: token(typed) if rng.random() < 0.9 else None for name in some(rng, NAMES)}

    def listed():
        return [token() for _ in range(rng.randint(0, 3))]

    def own():
        return {name: token() for name in some(rng, NAMES[4:] if rng.random() < 0.9 else NAMES)}

    optional = {
        "additional_special_tokens": listed(),
        "extra_special_tokens": rng.choice([listed(), own(), None]),
        "model_specific_special_tokens": own(),
        "added_tokens_decoder": {str(rng.randrange(12)): flags(text) for text in some(rng, TEXTS)},
        "padding_side": "left",
        "split_special_tokens": True,
        "model_input_names": ["input_ids"],
    }
    settings = [*named().items(), *(item for item in optional.items() if rng.random() < 0.4)]
    settings += [
        (key, rng.choice([True, False, None, 7, "x"])) for key in some(rng, sorted(tokenizer_file.IGNORED))
    ]
    rng.shuffle(settings)
    configs = {
        "tokenizer_config.json": dict(settings),
        "special_tokens_map.json": named(False) | rng.choice([{}, {"additional_special_tokens": listed()}]),
        "added_tokens.json": {text: rng.randrange(12) for text in some(rng, TEXTS)},
    }
    files = {name: json.dumps(value).encode() for name, value in configs.items() if rng.random() < 0.8}
    return ModelFiles(files | {"tokenizer.json": pipeline(rng)})


@pytest.mark.parametrize("count", [600, pytest.param(10_000, marks=pytest.mark.full)])
def test_generated_configs(count):
    compared = 0
    for seed in range(count):
        files = generated(random.Random(seed))
        try:
            ours = direct(files)
        except LoadError:
            continue
        assert ours == by_transformers(files), seed
        compared += 1
    assert compared > 0.8 * count


@pytest.mark.parametrize("name", ["codellama-70b", "gemma-3", "llama-3.1", "mistral-v1", "qwen3"])
def test_corpus_models(name):
    files = ModelFiles.from_folder(corpus() / "models" / name)
    is_same = direct(files) == by_transformers(files)  # A diff of megabytes would take minutes.
    assert is_same


@pytest.mark.parametrize("name", [SMOLLM, GPT2, T5, "HuggingFaceTB/SmolVLM-256M-Instruct"])
def test_hub_models(name):
    files = hub.download(name)
    is_same = direct(files) == by_transformers(files)
    assert is_same


@pytest.mark.parametrize(
    "setting", [{"fix_mistral_regex": True}, {"post_processor": None}, {"padding_side": "up"}, {"encode": 1}]
)
def test_other_settings_are_left_to_transformers(setting):
    empty = Tokenizer(models.BPE()).to_str().encode()
    with pytest.raises(LoadError, match="Only transformers knows"):
        direct(ModelFiles({"tokenizer.json": empty, "tokenizer_config.json": json.dumps(setting).encode()}))
