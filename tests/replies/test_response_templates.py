"""A model's own `response_template` is imported and checked, and the `hf` export writes one."""

import json

import pytest

import rolecall
from rolecall import exporting
from rolecall.formats import response_template
from rolecall.formats.export import Target
from rolecall.formats.hf_export import files
from tests.checks.equipped import equipped_source
from tests.models import write_model
from tests.replies.messages import FIXED
from tests.replies.written import calls_of, in_bytes, sampled_for

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
OWN = {
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "thinking": {"open": "<muse>", "close_pattern": r"</muse>\s*"},
        "tool_calls": {
            "open_pattern": r"<use (?P<name>\w+)>",
            "close": "</use>",
            "content": "json",
            "repeats": True,
            "transform": {"function": {"name": "{name}", "arguments": "{content}"}},
        },
        "content": {"close": "<|im_end|>"},
    },
}


@pytest.fixture(autouse=True)
def _in_this_process():
    """With torch here already, transformers needs no child for each proof."""
    import torch  # noqa: F401


def loaded_with(given, folder):
    written = files(equipped_source(CHATML, in_bytes=True), Target())
    config = json.loads(written["tokenizer_config.json"]) | {"response_template": given}
    return rolecall.load(write_model(folder, written | {"tokenizer_config.json": config}))


def findings_of(template):
    return [each for each in rolecall.check(template).findings if each.rule == "response-template-differs"]


def test_it_supplies_what_the_template_leaves_out(tmp_path):
    template = loaded_with(OWN, tmp_path)
    message = template.parse('<muse>Hm.</muse>Yes.<use stock>{"n": 1}</use><|im_end|>').message
    assert (message["reasoning_content"], message["content"]) == ("Hm.", "Yes.")
    assert calls_of(message) == [("stock", {"n": 1})]
    assert template.digest != template.replace(response_template=None).digest
    assert findings_of(template) == []
    assert response_template.exported(template) == (OWN, ())


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"start_anchor": "assistant\n", "fields": {"content": {"close": "</s>"}}}, "is read as"),
        ({"fields": {"content": {"close_pattern": "("}, "thinking": 7}}, "parser fails"),
    ],
)
def test_one_that_misreads_is_a_finding_and_the_export_replaces_it(given, said, tmp_path):
    template = loaded_with(given, tmp_path)
    [finding] = findings_of(template)
    assert said in finding.message
    assert template.parse("Yes.<|im_end|>").message["content"] == "Yes."
    value, [note] = response_template.exported(template)
    assert ("misreads" in note, findings_of(template.replace(response_template=value))) == (True, [])


@pytest.mark.parametrize("target", ["hf", "vllm"])
def test_one_that_was_cleared_for_misreading_stays_out_of_exports(target, tmp_path):
    wrong = {"start_anchor": "assistant\n", "fields": {"content": {"close": "</s>"}}}
    cleared = loaded_with(wrong, tmp_path).replace(response_template=None)
    written = exporting.build(cleared, target).files
    [config] = (json.loads(data) for name, data in written.items() if name.endswith("tokenizer_config.json"))
    assert "response_template" not in config


def test_one_that_is_no_object_is_refused(tmp_path):
    with pytest.raises(rolecall.LoadError, match="response_template must be an object"):
        loaded_with(["content"], tmp_path)


@pytest.mark.parametrize(
    "name",
    ["qwen3", "qwen3_6", "glm4moe", "gptoss", "gemma4_v5", "llama3_1", "mistral_large_4", "deepseekv3_v6"],
)
def test_transformers_reads_replies_with_the_exported_folder(name, tmp_path):
    from transformers import AutoTokenizer

    template = in_bytes(name)
    exporting.write(exporting.build(template, "hf"), tmp_path, lossy=True)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    prompt, ids, tools = sampled_for(template, FIXED["one call"])
    assert calls_of(tokenizer.parse_response(ids, prefix=prompt, tools=tools)) == calls_of(FIXED["one call"])
    assert rolecall.load(tmp_path).response_template is None


def test_none_is_written_where_none_can_say_it():
    value, [note] = response_template.exported(in_bytes("olmo3_instruct"))
    assert (value, "None is written" in note) == (None, True)
