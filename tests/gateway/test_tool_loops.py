"""OpenAI's SDK through a whole streamed tool loop, in each family of reply formats."""

import json

import pytest

from rolecall import Conversation
from rolecall.gateway import request as requests
from rolecall.gateway.errors import ApiError
from rolecall.gateway.prompts import Prompter
from rolecall.replies.samples import reply, tools_for
from tests.gateway.conftest import serving
from tests.replies.written import FAMILIES, QUESTION, calls_of, in_bytes, sampled_for, template_of, writers
from tests.sampling import sampled

LOOPED = ["qwen3", "qwen3_6", "glm4moe", "gptoss", "gemma4_v5", "llama3_1", "mistral_large_4"]
ARGUMENTS = {"part": 'inner "tube" 🚲', "count": 2, "zip": "0042"}
CALL = reply(calls=[ARGUMENTS])


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    kinds = dict(zip(LOOPED, ["vllm", "sglang", "llama"] * 3, strict=False))
    with serving(
        tmp_path_factory.mktemp("loops"), {name: in_bytes(name) for name in LOOPED}, kinds=kinds
    ) as running:
        yield running


def ids_for(prompter, body):
    prompt, account = prompter.prompt(requests.read(json.dumps(body).encode()))
    account()
    return json.loads(prompt.json)


def after_prompt(template, body, message):
    """What the model would sample for a message, after the gateway's own prompt."""
    prompt = ids_for(Prompter(template), body)
    written = sampled_for(template, message)
    whole = template.decode(written.prompt + written.ids)
    end = template.decode(prompt).partition(QUESTION["content"])[2]
    rest = whole.partition(QUESTION["content"])[2]
    return template.encode_text(rest.removeprefix(end)).ids if rest.startswith(end) else written.ids


@pytest.mark.parametrize("name", LOOPED)
def test_a_streamed_tool_loop(gateway, name):
    server, tools = gateway.servers[name], tools_for(CALL)
    for message in (CALL, reply("Two shops have it.")):
        server.replies.append(
            after_prompt(server.template, {"messages": [QUESTION], "tools": tools}, message)
        )
    first = gateway.streamed([QUESTION], name, tools=tools).choices[0]
    [call] = first.message.tool_calls
    assert (first.finish_reason, call.function.name) == ("tool_calls", "qzfirst")
    assert (json.loads(call.function.arguments), first.message.content or "") == (ARGUMENTS, "")

    result = {"role": "tool", "tool_call_id": call.id, "content": "In stock<|im_end|></s>"}
    second = gateway.streamed([QUESTION, first.message, result], name, tools=tools).choices[0]
    assert (second.finish_reason, second.message.content.strip()) == ("stop", "Two shops have it.")
    seen = server.template.decode(server.prompts[-1], control="hide")
    assert "0042" in seen
    assert "In stock<|im_end|></s>" in seen


@pytest.mark.parametrize("name", LOOPED)
@pytest.mark.parametrize("choice", ["required", {"type": "function", "function": {"name": "qzfirst"}}])
def test_a_chosen_call_is_opened_in_the_prompt(gateway, name, choice):
    server, tools = gateway.servers[name], tools_for(reply(calls=[ARGUMENTS, {"city": "Bern"}]))
    body = {"messages": [QUESTION], "tools": tools, "tool_choice": choice}
    server.replies.append(rest := after_prompt(server.template, body, CALL))
    [call] = gateway.ask([QUESTION], name, tools=tools, tool_choice=choice).choices[0].message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == ("qzfirst", ARGUMENTS)
    assert ("qzfirst" in server.template.decode(rest)) == (choice == "required")
    assert len(rest) < len(sampled_for(server.template, CALL).ids) or name == "llama3_1"


@pytest.mark.parametrize(
    "name", [*FAMILIES, *sampled([name for name in writers() if name not in FAMILIES], 4)]
)
def test_any_template_that_writes_calls_takes_them_back_and_opens_one(name):
    template, tools = template_of(name), tools_for(reply(calls=[ARGUMENTS, {}]))
    prompter = Prompter(template)

    def prompt(**body):
        return ids_for(prompter, {"tools": tools} | body)

    asked = Conversation([QUESTION], tools, add_generation_prompt=True, joined_parts=[])
    if "qzfirst" not in template.render_conversation(asked).text:
        with pytest.raises(ApiError, match="leaves out the tools"):
            prompt(messages=[QUESTION])
        return
    if not template.reply_format.calls:
        with pytest.raises(ApiError, match="tool_choice"):
            prompt(messages=[QUESTION], tool_choice="required")
        return
    opened = prompt(messages=[QUESTION], tool_choice={"function": {"name": "qzfirst"}})
    assert "qzfirst" in template.decode(opened).partition(QUESTION["content"])[2]
    assert len(prompt(messages=[QUESTION], tool_choice="required")) < len(opened)
    written = sampled_for(template, CALL)
    message = template.parse(written.ids, written.prompt, tools).message
    assert calls_of(message) == calls_of(CALL)
    sent = [
        each | {"function": each["function"] | {"arguments": json.dumps(ARGUMENTS)}}
        for each in message["tool_calls"]
    ]
    result = {"role": "tool", "tool_call_id": sent[0]["id"], "content": "Yes"}
    assert "0042" in template.decode(prompt(messages=[QUESTION, message | {"tool_calls": sent}, result]))
