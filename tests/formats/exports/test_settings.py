"""What transformers reads from an export, against what it reads from the model's own files."""

import dataclasses
import json

import pytest
from transformers import AutoTokenizer, GenerationConfig

import rolecall
from rolecall import bundle, exporting, vocabulary
from rolecall.cli import exported
from rolecall.formats.export import Target
from tests.formats.exports.peers import written
from tests.formats.gguf.files import small
from tests.models import ALL_MODELS, loaded, peer, write_model

SETTINGS = (
    "model_max_length",
    "padding_side",
    "truncation_side",
    "clean_up_tokenization_spaces",
    "model_input_names",
    "extra_special_tokens",
)
OWN = {
    "model_max_length": 77,
    "padding_side": "left",
    "truncation_side": "left",
    "clean_up_tokenization_spaces": True,
    "additional_special_tokens": ["<repo_name>", "<|im_start|>"],
    "processor_class": "ShopProcessor",
    "shop": {"text": "\ud83d", "ratio": 1.0},
}


def settings_of(tokenizer):
    return {name: getattr(tokenizer, name) for name in SETTINGS}


@pytest.fixture(scope="module")
def folder(smollm_files, tmp_path_factory):
    config = smollm_files.json("tokenizer_config.json") | OWN | {"vocab_file": "/nowhere"}
    own = {"tokenizer_config.json": config, "generation_config.json": {"do_sample": True, "top_k": 7}}
    return write_model(tmp_path_factory.mktemp("model"), dict(smollm_files.files) | own)


@pytest.fixture(scope="module")
def template(folder):
    return rolecall.load(folder)


@pytest.mark.parametrize("model", ALL_MODELS)
def test_a_real_model_keeps_its_settings_and_those_of_its_class(model, tmp_path):
    export = written(loaded(model, "transformers"), "hf", tmp_path)
    assert settings_of(AutoTokenizer.from_pretrained(tmp_path)) == settings_of(peer(model, "transformers"))
    assert not export.lacks_settings


@pytest.mark.parametrize(("kind", "inside"), [("hf", "."), ("vllm", "tokenizer"), ("sglang", "tokenizer")])
def test_every_setting_survives_an_edit_and_a_bundle(template, folder, kind, inside, tmp_path):
    edited = bundle.parse(bundle.build(template.replace(stop_strings=["x"])).to_json()).to_template()
    exporting.write(exporting.build(edited, kind), tmp_path, lossy=True)
    ours, theirs = (AutoTokenizer.from_pretrained(each) for each in (tmp_path / inside, folder))
    assert settings_of(ours) == settings_of(theirs)
    config = json.loads((tmp_path / inside / "tokenizer_config.json").read_bytes())
    assert ({key: config[key] for key in OWN}, "vocab_file" in config) == (OWN, False)
    assert GenerationConfig.from_pretrained(tmp_path / inside).top_k == 7


def test_no_setting_undoes_the_version(template, tmp_path):
    own = OWN | {"split_special_tokens": True, "pad_token": "<old>", "old_token": "<old>", "vocab_file": "x"}
    edited = vocabulary.edit(template, rename={"<repo_name>": "<tool>"}, pad="<tool>")
    settings = {"tokenizer_config.json": json.dumps(own)}
    written(dataclasses.replace(edited, model_settings=settings), "hf", tmp_path)
    ours = AutoTokenizer.from_pretrained(tmp_path)
    assert (len(ours), ours.pad_token) == (edited.vocabulary.size, "<tool>")
    assert (ours.extra_special_tokens, ours.encode("<|im_end|>")) == (["<|im_start|>"], [2])


def test_settings_change_no_digest_and_no_bundle_that_lacks_them(template):
    bare = dataclasses.replace(template, model_settings=None)
    text = bundle.build(bare).to_json()
    assert (bare.digest, "model_settings" in text) == (template.digest, False)
    assert bundle.parse(text).to_json() == text


def test_an_export_says_when_they_are_not_at_hand_and_takes_them_from_the_weights(template, folder, tmp_path):
    assert rolecall.load(small(tmp_path / "model.gguf")).model_settings is None
    bare = dataclasses.replace(template, model_settings=None)
    export = exporting.build(bare, "hf", Target(generation_config=b"{}"))
    assert (export.lacks_settings, "not at hand" in export.notes[0], export.losses) == (True, True, ())
    assert not exporting.build(bare, "llama-cpp").lacks_settings
    to = exported.Destination("hf", tmp_path / "out", ())
    told = exported.write(bare, to, exported.target_of("model", str(folder)))
    assert "not at hand" not in " ".join(told["notes"])
    assert AutoTokenizer.from_pretrained(to.path).model_max_length == 77
