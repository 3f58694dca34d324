"""Exports in the real Ollama. The tiny GGUF serves for every template's text."""

import dataclasses
import json
import re

import httpx
import pytest

from rolecall import Conversation
from rolecall.formats.export import Target
from rolecall.formats.ollama import built_ins, export, weights
from rolecall.formats.ollama.plan import plan_of
from rolecall.probes import PROBES
from rolecall.requests.ollama import drops_old_reasoning, received, without_old_reasoning
from rolecall.template import parser_names
from rolecall.template.probing import text_of
from tests import ggufs
from tests.models import SMOLLM, loaded, trl_templates

HELLO = Conversation([{"role": "user", "content": "Hello"}], add_generation_prompt=True)
AWKWARD = '"""\n{{ .Prompt }} }} \\n \\ `\u200d\U000e0001\r\n\t"""'
_SPACED = "\u3000\x1c\xa0 \n\u2028é\u200b \x85\u2003\t\u205f"
_CALL = {"name": "check_stock", "arguments": {"b": 'a\\u003c"<,:{[\u2028\n', "a": [[], {}, 2.0, None]}}
HARD = {
    "spaces": [{"role": "user", "content": _SPACED}],
    "only spaces": [{"role": "user", "content": " \u2003\n"}],
    "json": [
        *HELLO.messages,
        {"role": "assistant", "tool_calls": [{"id": "call00001", "function": _CALL}]},
        {"role": "tool", "content": '<a> & "b"\\\n'},
    ],
    **{
        content: [*HELLO.messages, {"role": "assistant", "content": content}]
        for content in (
            "a<think>b<think>\né\n\n</think>c</think>\n\nd\n",
            "</think>",
            "<think>open",
            "a</think><",
        )
    },
}
CONVERSATIONS = {
    **PROBES,
    **{name: Conversation(messages) for name, messages in HARD.items()},
    "no thinking": dataclasses.replace(HELLO, variables={"enable_thinking": False}),
}


@pytest.fixture
def create(ollama, tiny_gguf, tmp_path):
    """Exports and creates a model. Gives a function that posts a conversation to it."""

    def create_model(template, path=tiny_gguf, name="exported"):
        made = export(template, Target(name), path)
        (tmp_path / "Modelfile").write_bytes(made.files["Modelfile"])
        ollama.run(made.command, tmp_path)
        return lambda conversation, **more: client.post(
            "/api/chat", json=body_of(conversation) | {"model": name} | more
        )

    with httpx.Client(base_url=ollama.url, trust_env=False, timeout=120) as client:
        create_model.shown = lambda: client.post("/api/show", json={"model": "exported"}).json()
        yield create_model


def body_of(conversation):
    names = {"reasoning_content": "thinking", "name": "tool_name"}
    messages = conversation.with_parsed_arguments().messages
    body = {"messages": [{names.get(key, key): value for key, value in each.items()} for each in messages]}
    body |= {"stream": False, "tools": conversation.tools}
    return body | ({"think": False} if conversation.variables else {})


def rendered(chat, conversation):
    answer = chat(conversation, _debug_render_only=True)
    return answer.json()["_debug_info"].get("rendered_template", "") if answer.is_success else None


def assert_the_model_agrees(chat, template, path):
    plan = plan_of(template, weights.read(template, path))
    found = {name: rendered(chat, each) for name, each in CONVERSATIONS.items()}
    assert found == {
        name: (got := received(each)) and plan.rendered(got) for name, each in CONVERSATIONS.items()
    }
    assert found["single turn"]
    return found


@pytest.mark.parametrize(
    "model", ["models/qwen3", SMOLLM, "models/llama-3.1", "models/gemma-3", "models/mistral-v1"]
)
def test_ollama_renders_what_the_model_of_it_does_and_so_what_the_template_does(create, tiny_gguf, model):
    template = loaded(model)
    found = assert_the_model_agrees(create(template), template, tiny_gguf)
    for name, text in found.items():
        wanted = text is not None and text_of(template, received(CONVERSATIONS[name]))
        assert not wanted or text == wanted, name


@pytest.mark.parametrize("name", ["gptoss", "mistral_large_4"])
def test_the_model_agrees_on_other_shapes_of_template(create, tiny_gguf, smollm, name):
    template = smollm.replace(template=trl_templates()[name])
    assert_the_model_agrees(create(template), template, tiny_gguf)


def test_text_that_go_or_a_modelfile_would_mangle_survives(create, smollm):
    turns = {
        role: {"prefix": f" {AWKWARD}", "suffix": f"{AWKWARD} "} for role in ("system", "user", "assistant")
    }
    stops = ['"', 'a "b" ', "\n### User:", "\\n", ' """x', '""\n', "\t#"]
    template = smollm.replace(
        layout={"turns": turns, "default_system": ' "Be" \\ {{brief}}\r\n"'}, stop_strings=stops
    )
    assert rendered(create(template), HELLO) == template.render_conversation(HELLO).text
    shown = create.shown()
    assert shown["system"] == template.layout.default_system
    quoted = [line.removeprefix("stop").strip() for line in shown["parameters"].splitlines()]
    assert quoted == [json.dumps(text) for text in ("<|im_end|>", *stops)]


@pytest.mark.parametrize("add_bos", [True, False])
def test_the_prompt_has_exactly_one_bos(create, smollm, smollm_files, tmp_path, add_bos):
    template = smollm.replace(template="{{ bos_token }}{% for m in messages %}{{ m.content }}\n{% endfor %}")
    chat = create(template, ggufs.tiny(tmp_path / "a b.gguf", smollm_files, smollm.source, add_bos=add_bos))
    answer = chat(HELLO, options={"num_predict": 1, "num_thread": 1}).json()
    assert answer["prompt_eval_count"] == len(template.encode_conversation(HELLO).ids) == 3


def test_a_control_token_that_the_gguf_does_not_stop_at_ends_a_reply(create, smollm):
    """The tiny model repeats the prompt's last token."""
    template = smollm.replace(template="{% for m in messages %}{{ m.content }}{% endfor %}<filename>")
    for stop, reply in [("<|im_end|>", "<filename>" * 2), ("<filename>", "")]:
        chat = create(template.replace(stop_ids=[smollm.vocabulary.id_of(stop)]))
        answer = chat(HELLO, options={"num_predict": 2, "num_thread": 1, "temperature": 0}).json()
        assert (answer["message"]["content"], answer["done_reason"]) == (reply, "length" if reply else "stop")


def test_ollama_finds_the_tags_of_reasoning_and_takes_a_parser(create, smollm):
    create(loaded("models/qwen3"))
    assert {"tools", "thinking"} <= set(create.shown()["capabilities"])
    create(smollm)
    assert create.shown()["capabilities"] == ["completion"]
    create(smollm.replace(parsers={"ollama": {"tool": "qwen3-coder"}}))
    assert "tools" in create.shown()["capabilities"]


def test_a_real_reply_ends_at_the_exported_stop(create, smollm, real_gguf):
    question = Conversation([{"role": "user", "content": "What is the capital of France?"}])
    chat = create(smollm.replace(stop_strings=[" Paris"]), real_gguf)
    answer = chat(question, options={"temperature": 0, "num_predict": 40, "num_thread": 1}).json()
    assert (answer["done_reason"], answer["message"]["content"]) == ("stop", "The capital of France is")


def test_the_parser_that_keeps_the_template_leaves_ollama_reading_calls(create, smollm):
    """A schema has the tiny model write a call."""
    template, asked = smollm.replace(template=loaded("models/llama-3.1").source), PROBES["tools"]
    call = {"name": asked.tools[0]["function"]["name"], "arguments": {}}
    forced = {"format": {"const": call}, "options": {"num_thread": 1, "num_predict": 200}}
    reply = create(template)(asked, **forced).json()["message"]
    assert f"PARSER {built_ins.KEEPS_TEMPLATE}\n" in create.shown()["modelfile"]
    assert [each["function"]["name"] for each in reply["tool_calls"]] == [call["name"]]
    unread = create(template.replace(parsers={"ollama": {"tool": "passthrough"}}))(asked, **forced).json()
    assert json.loads(unread["message"]["content"]) == call


def test_old_reasoning_is_dropped_as_in_the_model_of_ollama(create, smollm):
    contents = ("<think>a</think>\n b </think>", " \n<think>\nopen", "a<think>b</think>c", " <thi", " ", " a")
    turns = [each for text in contents for each in (*HELLO.messages, {"role": "assistant", "content": text})]
    conversation = Conversation([*turns, *HELLO.messages, turns[1]])
    for name, drops in (("me/deepseek-r1:v2", True), ("exported", False)):
        assert drops_old_reasoning("llama", name) == drops
        wanted = received(without_old_reasoning(conversation) if drops else conversation)
        assert rendered(create(smollm, name=name), conversation) == text_of(smollm, wanted)


def test_harmony_keeps_the_template_and_renames_tools(create, smollm):
    template = smollm.replace(template=loaded("models/qwen3").source, parsers={"ollama": {"tool": "harmony"}})
    tool = PROBES["tools"].tools[0]
    named = {
        name: dataclasses.replace(HELLO, tools=[{**tool, "function": {**tool["function"], "name": name}}])
        for name in ("a-b", "a_b")
    }
    assert rendered(create(template), named["a-b"]) == text_of(template, received(named["a_b"]))


@pytest.mark.parametrize("architecture", ["qwen3", "gpt-oss", *built_ins._FORCED_RENDERERS])
def test_a_built_in_renderer_is_a_loss_where_ollama_forces_one(
    create, smollm, smollm_files, tmp_path, architecture
):
    path = ggufs.tiny(tmp_path / "a.gguf", smollm_files, smollm.source, architecture=architecture)
    create(smollm, path)
    is_forced = bool(re.search("^RENDERER ", create.shown()["modelfile"], re.MULTILINE))
    assert bool(export(smollm, Target(), path).losses) == is_forced


def test_ollama_has_each_parser_that_is_listed(ollama, create, smollm, tmp_path):
    """Each but `passthrough` gives a model tools or thinking, and a name that it lacks gives neither."""
    create(smollm)
    written, idle = (tmp_path / "Modelfile").read_text(), []
    for name in (*parser_names.known("ollama", "tool"), built_ins.KEEPS_TEMPLATE):
        (tmp_path / "Modelfile").write_text(written.replace(built_ins.KEEPS_TEMPLATE, name))
        ollama.run("ollama create exported", tmp_path)
        idle += [name] * (create.shown()["capabilities"] == ["completion"])
    assert idle == ["passthrough", built_ins.KEEPS_TEMPLATE]
