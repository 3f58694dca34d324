"""Against stand-ins for vLLM and SGLang."""

import pytest

from rolecall import Conversation, bundle
from rolecall.comparison import agent_sized
from rolecall.errors import LoadError, ServerError
from rolecall.probes import PROBES
from rolecall.requests.request import Request
from rolecall.servers import verify
from tests.models import trl_templates
from tests.servers.conftest import failures
from tests.servers.mocks import Sglang, Vllm

QUESTION = Conversation([{"role": "user", "content": "Is  1 left?"}], add_generation_prompt=True)
both = pytest.mark.parametrize("mock", [Vllm, Sglang])


@both
def test_the_right_template_passes_and_says_what_was_not_checked(mock, raw, tokenizer, serve):
    found = verify(raw, serve(mock(tokenizer, raw.source, key="k3y")) + "/v1", api_key="k3y\n")
    assert (found.verdict, found.server.lower(), found.model) == ("no-difference-found", mock.owner, "shop")
    assert (found.matches, found.summary.endswith("It does not tell its source and stops.")) == (False, True)
    assert found.compared > 40
    assert (found.stops, found.parses_user_text) == (None, True)
    assert any(line.startswith("The stops") for line in found.unchecked)


@both
@pytest.mark.parametrize(
    ("source", "causes"),
    [
        (lambda source: source.replace("SmolLM", "Spoke"), ["template"]),
        (lambda source: "{{ bos_token }}" + source, ["doubled-bos"]),
        (lambda source: source.replace("<|im_start|>system", "system"), ["missing-bos"]),
        (lambda source: "User: {{ messages[0].content }}", ["template"]),
    ],
)
def test_a_fault_is_named(mock, source, causes, raw, tokenizer, serve):
    found = verify(raw, serve(mock(tokenizer, source(raw.source))), request=QUESTION)
    assert (found.matches, failures(found)) == (False, causes)


@both
def test_another_tokenizer_is_named(mock, raw, tokenizer, serve):
    found = verify(raw.replace(loader="transformers"), serve(mock(tokenizer, raw.source)), request=QUESTION)
    assert failures(found) == ["tokenizer"]


def test_default_variables_must_be_the_servers_own(raw, tokenizer, serve):
    template = raw.replace(template="{{ shop }}" + raw.source, variables={"shop": "North"})
    assert failures(verify(template, serve(Vllm(tokenizer, template.source)), request=QUESTION)) == [
        "variables"
    ]
    url = serve(Vllm(tokenizer, template.source, variables={"shop": "North"}))
    assert not verify(template, url, request=QUESTION).differences


@pytest.mark.parametrize(
    ("mock", "info"), [(Vllm, {"tokenizer_class": "MistralTokenizer"}), (Sglang, "chatml")]
)
def test_an_own_encoder_is_named(mock, info, raw, tokenizer, serve):
    url = serve(mock(tokenizer, raw.source.replace("SmolLM", "Spoke"), info=info))
    assert failures(verify(raw, url)) == ["own-encoder"]


@pytest.fixture(scope="module")
def qwen(raw):
    return raw.replace(template=trl_templates()["qwen3"])


def test_sglangs_way_of_continuing_a_reply_is_not_the_templates_fault(qwen, tokenizer, serve):
    messages = [*QUESTION.messages, {"role": "assistant", "content": "\n\nYes, one"}]
    request = Conversation(messages, continue_final_message=True)
    [only] = verify(qwen, serve(Sglang(tokenizer, qwen.source)), request=request).differences
    assert (only.cause, only.fails, "continues a reply" in only.detail) == ("rewriting", False, True)


def test_a_logged_requests_own_fields_reach_the_server(qwen, tokenizer, serve):
    url = serve(Sglang(tokenizer, qwen.source))
    no_effort = Request.of({"messages": QUESTION.messages, "reasoning_effort": "none"})
    assert failures(verify(qwen, url, request=no_effort)) == ["reasoning-effort"]
    no_choice = Request.of(PROBES["tools"].to_json() | {"tool_choice": "none"})
    assert "`tool_choice`" in verify(qwen, url, request=no_choice).differences[0].detail


def test_sglang_without_a_tool_parser_fails_a_template_that_writes_calls(raw, qwen, tokenizer, serve):
    assert failures(verify(qwen, serve(Sglang(tokenizer, qwen.source, parser=None)))) == ["tool-calls"]
    assert not failures(verify(raw, serve(Sglang(tokenizer, raw.source, parser=None))))


def test_a_vllm_with_only_a_tokenize_route_says_so(raw, tokenizer, serve):
    found = verify(raw, serve(Vllm(tokenizer, raw.source)), request=QUESTION)
    assert found.unchecked[0].startswith("Its chat route")


def test_a_source_that_the_server_tells_must_be_this_one(raw, tokenizer, serve):
    url = serve(Vllm(tokenizer, raw.source, info={"tokenizer_class": "Fast", "chat_template": raw.source}))
    assert verify(raw, url, request=QUESTION).summary.endswith("It does not tell its stops.")
    found = verify(raw.replace(template=raw.source + "{# #}"), url, request=QUESTION)
    assert (found.has_same_source, found.differences) == (True, ())


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ("message['content'][:20000]", "characters in all"),
        ("(message['content'] ~ ('!' if 'refund' in message['content'] else ''))", "refund"),
    ],
)
def test_a_told_source_differs_by_its_own_witness(content, shown, raw, tokenizer, serve):
    source = raw.source.replace("message['content']", content)
    url = serve(Vllm(tokenizer, source, info={"tokenizer_class": "Fast", "chat_template": source}))
    found = verify(raw, url, request=QUESTION)
    assert (found.verdict, failures(found), found.has_same_source) == ("differs", ["source"], False)
    assert shown in found.differences[0].detail
    assert found.differences[0].expected != found.differences[0].found


def test_a_told_source_that_acts_alike_is_not_called_the_same(raw, tokenizer, serve):
    source = raw.source.replace("message['role'] +", "(message['role'] | string) +")
    url = serve(Vllm(tokenizer, source, info={"tokenizer_class": "Fast", "chat_template": source}))
    found = verify(raw, url, request=QUESTION)
    assert (found.verdict, found.has_same_source) == ("no-difference-found", False)
    assert "is not proved to be the same" in found.summary
    assert any("agent-sized probes" in line for line in found.unchecked)


def test_a_server_that_tells_no_source_is_sent_large_conversations_and_witnesses(raw, tokenizer, serve):
    cutting = raw.source.replace("message['content']", "message['content'][:20000]")
    found = verify(raw, serve(Sglang(tokenizer, cutting)))
    assert failures(found) == ["template"]
    assert "very long message" in found.differences[0].conversations

    rewriting = raw.source.replace("message['content']", "message['content'].replace('colour', 'color')")
    found = verify(raw.replace(template=rewriting), serve(Sglang(tokenizer, raw.source)))
    assert (failures(found), found.differences[0].conversations[0]) == (["template"], "witness 1")


def test_a_conversation_too_long_for_the_model_is_only_unchecked(raw, tokenizer, serve):
    mock = Vllm(tokenizer, raw.source)

    def answer(handler, path, body):
        return (400, mock.error("Too long")) if len(repr(body)) > 30_000 else mock(handler, path, body)

    found = verify(raw, serve(answer))
    assert found.verdict == "no-difference-found"
    assert any("very long message" in line and "Too long" in line for line in found.unchecked)


def test_refusing_an_ordinary_conversation_fails(raw, tokenizer, serve):
    refusal = "{% if tools %}{{ raise_exception('No tools') }}{% endif %}"
    found = verify(raw, serve(Vllm(tokenizer, refusal + raw.source)))
    assert failures(found) == ["refused"]
    assert "No tools" in found.differences[0].detail


def test_nothing_compared_is_no_pass(raw, tokenizer, serve):
    with pytest.raises(ServerError, match=r"Nothing could be compared.*Closed"):
        verify(raw, serve(Vllm(tokenizer, "{{ raise_exception('Closed') }}")))


def test_one_of_several_models_must_be_named(raw, tokenizer, serve):
    url = serve(Vllm(tokenizer, raw.source, models=("north", "South")))
    for model in (None, "east"):
        with pytest.raises(ServerError, match="north, South"):
            verify(raw, url, model=model, request=QUESTION)
    assert verify(raw, url, model="south", request=QUESTION).model == "South"


def test_given_vectors_replace_the_probes_and_they_must_be_the_templates(raw, tokenizer, serve):
    url, vectors = serve(Vllm(tokenizer, raw.source)), bundle.build(raw).vectors[:2]
    assert verify(raw, url, vectors=vectors).compared == 2 + len(agent_sized.conversations())
    with pytest.raises(LoadError, match="single turn"):
        verify(raw, url, vectors=[vectors[0].model_copy(update={"ids": [1]})])


@both
def test_another_model_is_named_and_its_ids_are_not_read(mock, raw, gpt2, tokenizer, serve):
    found = verify(gpt2.replace(template=raw.source), serve(mock(tokenizer, raw.source)), request=QUESTION)
    [only] = found.differences
    assert (found.matches, only.cause, only.found, found.stops) == (False, "other-model", None, None)
    assert "differs: another model" in found.summary
