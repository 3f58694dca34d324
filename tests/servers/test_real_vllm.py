"""Exports and `verify` against the real vLLM, on the IDs of its chat route."""

import json
import re

import httpx
import pytest
from typer.testing import CliRunner

from rolecall import bundle, exporting
from rolecall.cli.main import app
from rolecall.formats.export import Target
from rolecall.probes import ORDINARY, PROBES
from rolecall.requests.request import Request, openai_body
from rolecall.servers import verify
from tests.models import CORPUS_MODELS, SMOLLM, loaded, trl_templates
from tests.real_vllm import FRONT_ENDS
from tests.sampling import sampled
from tests.servers.conftest import failures, marked

HERMES = {"vllm": {"tool": "hermes"}}
ASK = {"messages": [{"role": "user", "content": "Hi"}]}
PLAIN = ("single turn", "system prompt", "multi-turn", "finished chat", "unicode", "code and quotes")
front_ends = pytest.mark.parametrize("front_end", FRONT_ENDS)


@pytest.fixture
def served(vllm_server, tmp_path):
    """Exports a template, and starts vLLM with the command that the export prints."""

    def start(front_end, template, flags="", has_parser=True, **config):
        folder = tmp_path / f"export-{len(list(tmp_path.iterdir()))}"
        export = exporting.build(template, "vllm", Target("shop"))
        exporting.write(export, folder, lossy=bool(config))
        command = (
            export.command
            if has_parser
            else re.sub(r"--tool-call-parser \S+|--enable-auto\S+", "", export.command)
        )
        return vllm_server(front_end, f"{command} {flags}", folder, **config)

    return start


@pytest.fixture(scope="module")
def qwen(raw):
    return raw.replace(template=trl_templates()["qwen3"], parsers=HERMES)


def chat_ids(url, conversation):
    answer = httpx.post(f"{url}/v1/chat/completions/render", json=openai_body(conversation, "shop"))
    assert answer.status_code == 200, answer.text
    return answer.json()["token_ids"]


@front_ends
@pytest.mark.parametrize("model", sampled([*CORPUS_MODELS, SMOLLM], 1, always=["models/qwen3"]))
def test_a_models_export_gives_its_ids_and_verifies(front_end, model, served):
    template = loaded(model, "transformers")
    template = template if template.reply_format.calls else template.replace(parsers=HERMES)
    url = served(front_end, template)
    for name in PLAIN:
        assert chat_ids(url, PROBES[name]) == template.encode_conversation(PROBES[name]).ids, name
    found = verify(template, url)
    assert (found.verdict, found.matches, failures(found)) == ("no-difference-found", False, [])
    assert found.compared >= len(PLAIN)
    assert any(line.startswith("The stops") for line in found.unchecked)


@front_ends
def test_the_hf_export_serves_as_a_tokenizer_with_its_own_template(front_end, qwen, vllm_server, tmp_path):
    template = qwen.replace(variables={"enable_thinking": False})
    exporting.write(exporting.build(template, "hf"), tmp_path / "hf")
    flags = "--tokenizer hf --served-model-name shop --enable-auto-tool-choice --tool-call-parser hermes"
    url = vllm_server(front_end, f"vllm serve MODEL {flags}")
    assert verify(template, url).verdict == "no-difference-found"
    edited = template.replace(template=template.source + "{# Edited. #}")
    assert failures(verify(edited, url)) == ["source"] * (front_end == "python")


@front_ends
def test_reasoning_calls_and_effort_are_compared_on_the_chat_route(front_end, qwen, served, tmp_path):
    url = served(front_end, qwen)
    for name in ("reasoning", "reasoning before a call", "parallel results"):
        assert chat_ids(url, ORDINARY[name]) == qwen.encode_conversation(ORDINARY[name]).ids
    (tmp_path / "b.json").write_text(bundle.build(qwen).to_json(), encoding="utf-8")
    words = ["verify", str(tmp_path / "b.json"), "--server", url]
    done = CliRunner().invoke(app, words)
    assert (done.exit_code, "matches" in done.stdout) == (0, False)
    assert done.stdout.startswith("vLLM: no difference found on ")

    logged = json.dumps(ASK | {"reasoning_effort": "none"})
    done = CliRunner().invoke(app, [*words, "--request", "-", "--json"], input=logged)
    [difference] = json.loads(done.stdout)["differences"]
    assert (done.exit_code, difference["cause"]) == (1, "reasoning-effort")
    assert "<think>" in "".join(token["text"] for token in difference["found"]["tokens"])
    for agreeing in (
        {"reasoning_effort": "high"},
        {"chat_template_kwargs": {"reasoning_effort": "none"}},
        {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}},
    ):
        assert not verify(qwen, url, request=Request.of(ASK | agreeing)).differences

    reworded = verify(qwen.replace(template=qwen.source.replace("# Tools", "# Functions")), url)
    assert (failures(reworded), marked(reworded.differences[0].found)) == (["template"], [" Tools"])


@front_ends
def test_without_a_tool_parser_only_a_template_without_tools_passes(front_end, raw, qwen, served):
    found = verify(qwen, served(front_end, qwen, has_parser=False))
    assert (found.verdict, failures(found)) == ("differs", ["tool-calls"])
    assert "refuses" in found.differences[0].detail
    assert "--tool-parser" in found.differences[0].remedy

    url = served(front_end, raw)
    toolless = verify(raw, url)
    assert (toolless.verdict, "refuses every request" in toolless.warnings[0]) == (
        "no-difference-found",
        True,
    )
    assert failures(verify(raw, url, request=PROBES["tools"])) == ["tool-calls"]


@front_ends
def test_a_source_for_tools_is_not_used_without_them(front_end, raw, served):
    sources = {"default": raw.source, "tool_use": "Tools: {{ tools | length }}\n" + raw.source}
    template = raw.replace(template=sources, parsers=HERMES)
    assert verify(template, served(front_end, template)).verdict == "no-difference-found"


@front_ends
def test_parts_that_the_source_cannot_read_are_no_harmless_rewriting(front_end, raw, vllm_server, tmp_path):
    template = raw.replace(template="{% for m in messages %}{{ m.content }}<|im_end|>{% endfor %}")
    export = exporting.build(template, "vllm", Target("shop"))
    exporting.write(export, tmp_path)
    url = vllm_server(front_end, export.command.replace("format string", "format openai"))
    assert verify(template, url).verdict == "differs"


def test_a_server_without_the_render_route_is_asked_on_the_chat_route_itself(qwen, served, serve):
    """As plain `vllm serve` is. The real render route stands in for its engine, which needs a GPU."""
    url, asked = served("rust", qwen, has_parser=False), []

    def plain(_, path, body):
        if path == "/v1/chat/completions/render" or path.startswith("/inference"):
            return 403, {"error": {"message": "Scale-out endpoints are disabled."}}
        if path != "/v1/chat/completions":
            answer = httpx.request("POST" if body else "GET", url + path, json=body)
            return answer.status_code, answer.content
        asked.append((body["max_tokens"], body["return_token_ids"]))
        answer = httpx.post(f"{url}{path}/render", json=body)
        ids = {"prompt_token_ids": answer.json()["token_ids"]} if answer.is_success else answer.content
        return answer.status_code, ids

    found = verify(qwen, serve(plain))
    assert (failures(found), set(asked), found.compared > 40) == (["tool-calls"], {(1, True)}, True)


@pytest.mark.full
def test_a_source_that_vllm_tells_must_be_this_one(raw, served):
    url = served("python", raw, "--enable-tokenizer-info-endpoint")
    assert "does not tell its stops." in verify(raw, url).summary
    quiet = raw.replace(
        template=raw.source.replace("message['content']", "message['content'].replace('/x', '')")
    )
    assert failures(verify(quiet, url)) == ["source"]


@pytest.mark.full
def test_vllm_ignores_any_template_for_gpt_oss(raw, served):
    template = raw.replace(template=trl_templates()["gptoss"].replace("You are ChatGPT", "You are Spoke"))
    assert "will not use this template" in exporting.build(template, "vllm").losses[0]
    url = served("python", template, model_type="gpt_oss")
    assert chat_ids(url, PROBES["single turn"]) != template.encode_conversation(PROBES["single turn"]).ids
    assert failures(verify(template, url)) == ["own-encoder"]
