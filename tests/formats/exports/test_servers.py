"""The files and commands for vLLM and SGLang. tests/servers runs the real vLLM with them."""

import dataclasses
import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall import exporting
from rolecall.formats import portable, serving, sglang
from rolecall.formats.export import Target
from rolecall.probes import PROBES
from rolecall.requests import vllm
from rolecall.template.probing import text_of
from tests.formats.exports.peers import ASK, assert_same_ids, written
from tests.models import loaded, trl_templates
from tests.sampling import sampled

SERVERS = ("vllm", "sglang")
PIECES = [
    *("\n", "\r\n", "  ", "a", "\\n", "\\\\n", "\\", "n", "{# \\n #}", "{% if true %}{% endif %}"),
    *(r"{{ '\n' }}", r'{{ "\\n" }}', r"{{ '\\\n' }}", r"{{- 'x' -}}", r"{% raw %}{{ \n }}{% endraw %}"),
]
SOURCES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


def originals():
    return [name for name in trl_templates() if not name.endswith("_training")]


def flag(export, name):
    words = shlex.split(export.command)
    return words[words.index(name) + 1] if name in words else None


@given(SOURCES)
def test_a_source_survives_sglangs_reading(smollm, source):
    protected = sglang.protected("{{ '' }}" * (not source.strip("\r\n")) + source)
    forms = (source, protected, sglang.as_read(protected.encode()))
    assert len({smollm.replace(template=form).render(ASK) for form in forms}) == 1


@given(SOURCES, SOURCES)
def test_one_source_renders_as_two_did(smollm, default, tool_use):
    two = smollm.replace(template={"default": default, "tool_use": tool_use})
    one = smollm.replace(template=portable.single(two))
    assert (one.render(ASK), one.render(ASK, [])) == (two.render(ASK), two.render(ASK, []))


def test_the_proof_catches_sglangs_mangling(smollm, monkeypatch):
    template = smollm.replace(template=smollm.source + "C:\\new")
    assert not exporting.build(template, "sglang").losses
    monkeypatch.setattr(sglang, "protected", str)
    assert "other IDs" in exporting.build(template, "sglang").losses[0]


@pytest.mark.parametrize("server", SERVERS)
def test_the_files_that_the_command_names_give_the_ids_with_one_bos(server, tmp_path):
    template = loaded("models/mistral-v1")
    export = written(template, server, tmp_path, Target(weights="org/model"))
    data = (tmp_path / flag(export, "--chat-template")).read_bytes()
    source = data.decode() if server == "vllm" else sglang.as_read(data)
    folder = tmp_path / (flag(export, "--tokenizer") or flag(export, "--tokenizer-path"))
    assert_same_ids(template, folder, serving.requests(vllm.rewritings(source, False)), source)
    assert list(template.encode(ASK).ids).count(template.bos_id) == 1


@pytest.mark.parametrize("server", SERVERS)
def test_the_command_carries_names_variables_and_parsers(server, smollm):
    parsers = {server: {"tool": "hermes", "reasoning": "qwen3"}}
    template = smollm.replace(variables={"mood": "it's $HOME"}, parsers=parsers, stop_strings=["\nUser:"])
    export = exporting.build(template, server, Target("my model; ls", "a b"))
    assert flag(export, "--served-model-name") == "my model; ls"
    assert flag(export, "serve" if server == "vllm" else "--model-path") == "a b"
    assert json.loads(flag(export, "--default-chat-template-kwargs")) == {"mood": "it's $HOME"}
    assert (flag(export, "--tool-call-parser"), flag(export, "--reasoning-parser")) == ("hermes", "qwen3")
    assert ("--enable-auto-tool-choice" in export.command) == (server == "vllm")
    assert json.loads(export.files["request.json"]) == {"stop": ["\nUser:"]}
    assert 'must carry `"stop": ["\\nUser:"]`' in " ".join(export.notes)


def test_missing_parsers_are_told_only_where_they_matter(smollm):
    def told(template):
        return [note for note in exporting.build(template, "vllm").notes if "parser is known" in note]

    qwen = smollm.replace(template=trl_templates()["qwen3"])
    own = qwen.replace(template=qwen.source.replace("tool_call>", "tool_use>").replace("think>", "muse>"))
    assert (len(told(smollm)), len(told(qwen)), len(told(own))) == (0, 1, 2)  # Its <think> is no token here.
    assert "no reasoning parser" in "".join(told(own.replace(parsers={"vllm": {"tool": "hermes"}})))


def test_vllm_gets_the_content_format_that_the_source_needs(smollm):
    loops = (
        "{% for m in messages %}{% if m.content is string %}{{ m.content }}{% else %}"
        "{{ m.content | default([]) | map(attribute='text') | join }}{% endif %}{% endfor %}"
    )
    only_parts = "{% for m in messages %}{% for part in m.content %}{{ part.text }}{% endfor %}{% endfor %}"
    for source, form in ((smollm.source, "string"), (loops, "openai"), (only_parts, "openai")):
        export = exporting.build(smollm.replace(template=source), "vllm")
        assert flag(export, "--chat-template-content-format") == form


def test_vllm_keeps_the_models_sampling_defaults_or_says_that_it_does_not(smollm):
    assert flag(exporting.build(smollm, "vllm"), "--generation-config") is None
    more = smollm.replace(stop_ids=[2, 0])
    known = exporting.build(more, "vllm")
    assert "no sampling defaults" not in " ".join(known.notes)
    assert "pad_token_id" in json.loads(known.files["tokenizer/generation_config.json"])
    unseen = exporting.build(dataclasses.replace(more, model_settings=None), "vllm")
    assert flag(unseen, "--generation-config") == "./tokenizer"
    assert "no sampling defaults" in " ".join(unseen.notes)
    seen = exporting.build(more, "vllm", Target(generation_config=b'{"top_k": 20}'))
    assert json.loads(seen.files["tokenizer/generation_config.json"]) == {"top_k": 20, "eos_token_id": [2, 0]}


def test_sglang_gains_stops_but_cannot_drop_the_weights_own(smollm):
    more = exporting.build(smollm.replace(stop_ids=[2, 0]), "sglang")
    assert (json.loads(flag(more, "--json-model-override-args")), more.losses) == (
        {"eos_token_id": [2, 0]},
        (),
    )
    (loss,) = exporting.build(smollm, "sglang", Target(generation_config=b'{"eos_token_id": [0, 2]}')).losses
    assert "also stops at `<|endoftext|>`" in loss


def test_a_template_that_the_server_would_ignore_is_a_loss(smollm):
    harmony = exporting.build(smollm.replace(template=trl_templates()["gptoss"]), "vllm")
    assert (harmony.proved, "vLLM will not use this template" in harmony.losses[0]) == (0, True)
    typed = dataclasses.replace(smollm, model_settings={"config.json": '{"model_type": "gpt_oss"}'})
    assert exporting.build(typed, "vllm").losses == harmony.losses
    [loss] = exporting.build(smollm.replace(parsers={"sglang": {"tool": "deepseekv32"}}), "sglang").losses
    assert "SGLang will not use this template" in loss


def test_a_source_that_no_request_can_choose_is_a_loss(smollm):
    template = smollm.replace(template={"default": smollm.source, "tool_use": "T", "rag": "R"})
    assert exporting.build(template, "vllm").losses == ("No request can choose the source `rag`.",)


@pytest.mark.parametrize("part", sampled(range(10), 1))
def test_every_template_of_trl_survives_sglangs_reading(part, smollm):
    for name in originals()[part::10]:
        source = trl_templates()[name]
        read = sglang.as_read(sglang.protected(source).encode())
        before, after = (dataclasses.replace(smollm, sources={"default": each}) for each in (source, read))
        for probe in (PROBES["multi-turn"], PROBES["tool result"]):
            assert text_of(before, probe) == text_of(after, probe), name


@pytest.mark.parametrize("part", sampled(range(10), 1))
@pytest.mark.parametrize("server", SERVERS)
def test_templates_of_trl_export_without_loss(server, part, smollm):
    for name in originals()[SERVERS.index(server) :: 2][part::10]:
        export = exporting.build(smollm.replace(template=trl_templates()[name]), server)
        is_ignored = server == "vllm" and "<|channel|>" in trl_templates()[name]
        assert (len(export.losses), export.proved > 0) == (is_ignored, not is_ignored), name
