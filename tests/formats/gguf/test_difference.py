import json

import pytest
from typer.testing import CliRunner

from rolecall.cli.main import app
from rolecall.formats import gguf
from tests.formats.gguf.files import converted, small
from tests.models import loaded, source_of, write_model

CHAT = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}<end>{% endfor %}<s>assistant: "
KEYS = {"added": ("<s>", "<end>", "<done>", "<|endoftext|>", "12"), "merges": ["a b", "1 2"]}
KEYS |= {"types": [1] * 257 + [3] * 4 + [1], "more": {"tokenizer.chat_template": CHAT}}


@pytest.fixture
def folder(tmp_path):
    files = {
        "tokenizer.json": gguf.read_file(small(tmp_path / "base.gguf", **KEYS)).snapshot.read(),
        "tokenizer_config.json": {"bos_token": "<s>", "eos_token": "<end>", "pad_token": "<done>"},
        "generation_config.json": {"eos_token_id": [258, 259]},
        "chat_template.jinja": CHAT,
    }
    return write_model(tmp_path / "model", files)


def diff(*arguments):
    result = CliRunner().invoke(app, ["diff", *map(str, arguments)])
    return result.exit_code, result.output


def test_a_sound_conversion_is_quiet(folder, tmp_path):
    status, output = diff(folder, small(tmp_path / "m.gguf", eot_token_id=259, **KEYS))
    summary, note, checks = filter(None, output.splitlines())
    assert status == 0
    assert summary.startswith("No difference found in the conversion")
    assert "also stops at" in note
    assert checks.startswith("Checks: 0 new errors, 0 new warnings")


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ({"eot_token_id": None}, "Stops: llama.cpp will not stop at `<done>` (259)."),
        ({"eom_token_id": 257}, "Stops: the GGUF also stops at `<s>` (257)."),
        ({"types": [1] * 258 + [3] * 3 + [1]}, "Token types: `<s>` (257) became ordinary text"),
        ({"more": None}, "Template: the GGUF has none"),
        ({"more": {"tokenizer.chat_template": CHAT + "!"}}, "Template: the GGUF renders other text."),
        ({"add_bos_token": True, "bos_token_id": 260}, "Template: `add_bos_token` adds a BOS"),
        ({"pre": "smollm"}, "Pre-tokenizer: with `tokenizer.ggml.pre` = `smollm`, llama.cpp splits"),
        ({"added": ("<s>", "<end>", "<other>", "<|endoftext|>", "12")}, "Vocabulary: token 259 is `<other>`"),
    ],
)
def test_each_loss_is_named(keys, line, folder, tmp_path):
    status, output = diff(folder, small(tmp_path / "m.gguf", **KEYS | {"eot_token_id": 259} | keys), "--json")
    (lost,) = json.loads(output)["lost"]
    assert (status, lost[: len(line)]) == (1, line)
    assert "embeddings" not in output


def test_a_real_models_sound_conversion_is_quiet(tmp_path):
    path = converted(tmp_path / "m.gguf", loaded("models/llama-3.1"), "llama-bpe")
    status, output = diff(source_of("models/llama-3.1"), path)
    assert (status, len(output.split("\n\n"))) == (0, 2)
    assert output.startswith("No difference found in the conversion")
