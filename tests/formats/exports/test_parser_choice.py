"""Exports choose the parsers that read a template's reply format, and refuse those that cannot."""

import pytest

import rolecall
from rolecall import exporting
from rolecall.replies import shapes
from rolecall.template import parser_choice, parser_names, parser_shapes
from tests import real_vllm
from tests.formats.exports import real_parsers
from tests.programs import missing
from tests.replies.test_derived import CALLS, template_with
from tests.replies.written import in_bytes, writers

OBJECT = '{"name": "{{ f.name }}", "arguments": {{ f.arguments | tojson }}}'
PYTHONIC = (
    "{% if m.tool_calls %}[" + CALLS + "{{ f.name }}("
    "{% for k, v in f.arguments.items() %}{{ k }}={{ v | tojson }}"
    "{{ ', ' if not loop.last }}{% endfor %}){{ ', ' if not loop.last }}{% endfor %}]"
    "{% endif %}{{ m.content }}"
)


@pytest.mark.parametrize(
    ("name", "server", "flags"),
    [
        ("qwen3", "vllm", "--tool-call-parser hermes --reasoning-parser qwen3 --enable-auto-tool-choice"),
        ("qwen3", "sglang", "--tool-call-parser qwen --reasoning-parser qwen3"),
        ("qwen3_6", "vllm", "--tool-call-parser qwen3_coder --reasoning-parser qwen3"),
        ("llama3_1", "vllm", "--tool-call-parser llama3_json --enable"),
        ("deepseekv3_v6", "vllm", "--tool-call-parser deepseek_v31 --reasoning-parser deepseek_v3"),
    ],
)
def test_the_command_names_them(name, server, flags):
    assert flags in exporting.build(in_bytes(name), server).command


@pytest.mark.parametrize(
    ("name", "server", "kind", "wrong", "right"),
    [
        ("qwen3_coder", "vllm", "tool", "hermes", "qwen3_coder"),
        ("qwen3", "vllm", "tool", "qwen3_coder", "hermes"),
        ("qwen3", "vllm", "reasoning", "gemma4", "qwen3"),
        ("qwen3", "sglang", "tool", "qwen3_coder", "qwen"),
        ("qwen3", "sglang", "tool", "llama3", "qwen"),
    ],
)
def test_one_that_cannot_read_the_format_is_a_loss(name, server, kind, wrong, right):
    before = in_bytes(name)
    template = before.replace(parsers={server: {kind: wrong}})
    [loss] = [each for each in exporting.build(template, server).losses if "parser" in each]
    assert f"`{wrong}` cannot read" in loss
    assert f"`{right}` can" in loss
    assert loss in rolecall.diff(before, template).warnings


def test_a_format_of_ones_own_gets_no_parser_and_a_named_one_is_not_vouched_for():
    template = template_with("{{ m.content }}" + CALLS + f"<tool_call>[{OBJECT}]</tool_call>{{% endfor %}}")
    assert "parser" not in exporting.build(template, "vllm").command
    export = exporting.build(template.replace(parsers={"vllm": {"tool": "hermes"}}), "vllm")
    assert any("`hermes` reads this template's replies was not checked" in note for note in export.notes)


def test_every_name_is_one_that_its_server_has():
    tables = {
        "tool": [parser_shapes.CALLS],
        "reasoning": [parser_shapes.REASONING, parser_shapes.THINK_BY_PROMPT],
    }
    for kind, server in ((kind, server) for kind in tables for server in ("vllm", "sglang")):
        named = {
            name
            for table in tables[kind]
            for each in table.values()
            for name in getattr(each, server).split()
        }
        assert named <= set(parser_names.known(server, kind))


@pytest.mark.full
def test_vllms_real_parsers_read_what_they_are_chosen_for_and_not_what_they_are_refused(tmp_path):
    if not real_vllm.PYTHON.exists():
        missing("vLLM is not installed: run `make vllm`")
    own = [template_with(PYTHONIC), template_with("{{ m.content }}" + CALLS + OBJECT + "{% endfor %}")]
    distinct = {}
    for template in [*map(in_bytes, writers()), *own]:
        calls, chosen = template.reply_format.calls, parser_choice.chosen(template, "vllm")
        key = calls and shapes.of_calls(calls), *chosen.values(), parser_choice.prompting(template)
        if chosen:
            distinct.setdefault(key, (template, chosen))
    trials = [trial for key, found in distinct.items() for trial in _trials(key[0], *found)]
    jobs = [
        real_parsers.job_for(template, pairs, [each for each, _ in replies])
        for template, pairs, replies, _ in trials
    ]
    environment = {"HOME": str(tmp_path), "PATH": "", "HF_HUB_OFFLINE": "1", "VLLM_LOGGING_LEVEL": "CRITICAL"}
    answers = real_parsers.answers(real_vllm.PYTHON.with_name("python"), jobs, environment)
    wrong = [
        (pair, should_read, ways)
        for (_, pairs, replies, should_read), answer in zip(trials, answers, strict=True)
        for pair, ways in zip(pairs, answer, strict=True)
        if all(way == [meant for _, meant in replies] for way in ways) != should_read
    ]
    assert (len(distinct) > 20, wrong) == (True, [])


def _trials(shape, template, chosen):
    tool, reasoning = chosen.get("tool"), chosen.get("reasoning")
    replies = list(real_parsers.replies_of(template, ("text", "call") if tool else ("text",)))
    if template.reply_format.reasoning and not reasoning:
        replies = [(reply, meant) for reply, meant in replies if not meant["reasoning"]]
    yield template, [[tool, reasoning]], replies, True
    if tool:
        names = parser_names.known("vllm", "tool")
        refused = [name for name in names if parser_choice.cannot_read("vllm", "tool", name, shape)]
        calls = [(reply, meant) for reply, meant in replies if meant["calls"]][:1]
        yield template, [[name, reasoning] for name in refused], calls, False
