import json

import pytest
from transformers import AutoTokenizer, GenerationConfig

import rolecall
from rolecall import exporting
from rolecall.conversation import Conversation
from rolecall.errors import ExportError
from rolecall.formats import hf_export
from rolecall.formats.export import Target
from rolecall.probes import PROBES
from tests.formats.exports.peers import ASK, assert_same_ids, written
from tests.models import CORPUS_MODELS, SMOLLM, loaded, write_model
from tests.sampling import sampled

QUICK = (SMOLLM, "models/codellama-70b", "models/mistral-v1")
CASES = [(model, loader) for model in QUICK for loader in ("file", "transformers")] + [
    pytest.param(*each.values, "transformers", marks=each.marks)
    for each in sampled((model for model in CORPUS_MODELS if model not in QUICK), 1)
]


@pytest.mark.parametrize(("model", "loader"), CASES)
def test_auto_tokenizer_gives_the_versions_ids_even_in_a_models_folder(model, loader, tmp_path):
    template = loaded(model, loader).replace(stop_strings=["\nUser:"])
    export = written(template, "hf", tmp_path)
    assert export.proved >= 20
    write_model(
        tmp_path, {"config.json": {"model_type": "llama"}, "special_tokens_map.json": {"bos_token": "x"}}
    )
    assert_same_ids(template, tmp_path, PROBES)
    again = rolecall.load(tmp_path)
    assert (again.stop_ids, again.stop_strings) == (template.stop_ids, template.stop_strings)
    for name in ("multi-turn", "edge whitespace", "injection"):
        assert again.encode_conversation(PROBES[name]).ids == template.encode_conversation(PROBES[name]).ids


@pytest.mark.parametrize("model_type", ["mistral", "gemma3_text", "qwen3", "gpt2", "qwen2"])
def test_a_model_type_keeps_the_ids_unless_a_note_names_it(model_type, smollm, tmp_path):
    notes = " ".join(written(smollm, "hf", tmp_path).notes)
    write_model(tmp_path, {"config.json": {"model_type": model_type}})
    text = "a  1, 2025 cafe\u0301"
    ids = AutoTokenizer.from_pretrained(tmp_path).encode(text, add_special_tokens=False)
    assert (ids == list(smollm.encode_text(text).ids)) == (f"`{model_type}`" not in notes)


def test_sources_defaults_and_line_ends_survive(smollm, tmp_path):
    reads = "  {% if true %}{{ mood }}{{ deep | tojson }}{{ bos_token }}{% endif %}\r\nend\r\n\r\n"
    variables = {
        "mood": "it's \\n\n%}\"🚲",
        "deep": {"a": {"b": [None, 1e-9, False]}},
        "bos_token": "B",
        "a b": 1,
    }
    sources = {"default": reads, "tool_use": "\n{{ mood }}{{ tools | length }}\n", "rag": "a\r\nb\n\n"}
    template = smollm.replace(template=sources, variables=variables)
    written(template, "hf", tmp_path)
    probes = {
        "defaults": Conversation(ASK),
        "overridden": Conversation(ASK, variables={"mood": None, "deep": 2, "bos_token": "C"}),
        "tools": PROBES["tools"],
    }
    assert_same_ids(template, tmp_path, probes)
    assert (tmp_path / "additional_chat_templates/rag.jinja").read_bytes() == b"a\r\nb\n\n"
    assert rolecall.load(tmp_path).render(ASK) == template.render(ASK)


def test_sampling_defaults_are_kept_or_their_absence_is_told(smollm, tmp_path):
    own = json.dumps({"do_sample": True, "temperature": 0.6, "eos_token_id": 7, "stop_strings": ["x"]})
    export = written(smollm, "hf", tmp_path, Target(generation_config=own.encode("utf-16")))
    config = GenerationConfig.from_pretrained(tmp_path)
    assert (config.temperature, config.eos_token_id, config.stop_strings) == (0.6, [2], None)
    assert "sampling" not in " ".join(export.notes)
    assert "sampling" in " ".join(exporting.build(smollm, "hf", Target(weights="org/other")).notes)


def test_an_eos_that_is_no_stop_is_still_written_but_ends_no_reply(smollm, tmp_path):
    template = smollm.replace(template="{{ messages[0].content }}{{ eos_token }}", stop_ids=[0])
    written(template, "hf", tmp_path)
    again = rolecall.load(tmp_path)
    assert (again.stop_ids, again.render(ASK)) == ((0,), "Hi<|im_end|>")
    assert "<|im_end|>" in exporting.build(template.replace(stop_ids=[500]), "hf").losses[0]


def test_the_proof_catches_a_default_that_is_not_carried(smollm, monkeypatch):
    monkeypatch.setattr(hf_export.portable, "with_defaults", lambda source, *_: source)
    export = exporting.build(smollm.replace(template="a{{ b }}", variables={"b": 1}), "hf")
    assert (export.proved, "other IDs: single turn" in export.losses[0]) == (0, True)


@pytest.mark.parametrize("sources", [{"../up": "a"}, {"rag": "a", "RAG": "b"}])
def test_a_source_that_cannot_be_a_file_is_refused(smollm, sources):
    with pytest.raises(ExportError, match="file"):
        exporting.build(smollm.replace(template=sources), "hf")
