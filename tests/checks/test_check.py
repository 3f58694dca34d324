import gc

import pytest

import rolecall
from rolecall import Case, Conversation, FieldError, Report
from tests.conformance.conversations import ASK, REPLY, TOOLS, call, says
from tests.models import loaded


def test_a_finding_has_its_probe_line_tokens_and_remedy(new, sound):
    (finding,) = new("'<|im_start|>assistant\\n'", "'<|im_start|>assistant '")
    assert (finding.rule, finding.severity, finding.probe) == (
        "generation-prompt-mismatch",
        "error",
        "single turn",
    )
    assert "assistant\\n" in sound.source.split("\n")[finding.line - 1]
    assert "`<|im_start|>assistant·`" in finding.message
    assert [token.id for token in finding.evidence.tokens if token.marked] == [216]
    assert Conversation.as_written(finding.conversation).add_generation_prompt


def test_a_misspelled_terminator_is_one_finding_with_the_near_match(new):
    (finding,) = new("{{- '<|im_end|>' }}", "{{- '<|im_ned|>' }}")
    assert (finding.key, finding.remedy) == (
        ("marker-not-one-token", "<|im_ned|>"),
        "Did you mean `<|im_end|>`?",
    )


@pytest.mark.parametrize(
    "typo", ["<|im_end>", "<im_end|>", "<|im_end|", "|im_end|>", "<| im_end |>", "<|IM_END|>"]
)
def test_other_misspellings_of_a_marker(new, typo):
    assert "Did you mean `<|im_end|>`?" in [
        f.remedy for f in new("{{- '<|im_end|>' }}", f"{{{{- '{typo}' }}}}")
    ]


@pytest.mark.parametrize(
    ("old", "planted", "expected"),
    [
        ("assistant\\n' }}", "assistant' }}", ("error", "generation-prompt-mismatch")),
        ("{{- content }}", "{{- content.split() | join(' ') }}", ("warning", "input-altered")),
        ("tools | tojson", "tools[:3] | tojson", ("error", "input-lost")),
        ("m.tool_calls or []", "(m.tool_calls or [])[:2]", ("error", "input-lost")),
        ("m in messages", "m in messages[1:]", ("error", "input-lost")),
        (
            "m in messages",
            "m in (messages[:2] if messages[2:] == messages[:1] else messages)",
            ("error", "input-lost"),
        ),
        ("{{- '</call>' }}", "{{- '</call>' if false }}", ("error", "tool-call-malformed")),
        ("{%- macro", "\ufeff{%- macro", ("error", "invisible-character")),
        ("{{- '\\n' }}", "{{- '/n' }}", ("error", "accidental-escape")),
        ("{{- '<|im_end|>' }}", "{{- '<|im_end|>' * 2 }}", ("warning", "stray-text")),
        ("+ m.role +", "+ m.role.replace('tool', 'assistant') +", ("error", "role-header-wrong")),
    ],
)
def test_one_fault_gives_one_finding(new, old, planted, expected):
    found = [(finding.severity, finding.rule) for finding in new(old, planted)]
    # A cut at a size is hidden behaviour as well, which has its own witness and its own waiver.
    assert found == [("error", "hidden-behaviour")] * planted.endswith(("[:3] | tojson", "[:2]")) + [expected]


def test_a_guess_at_a_variables_value_gives_no_finding(new):
    assert new("assistant\\n' }}", "assistant\\n' ~ prefill | default('') }}") == []


def test_ignoring_a_cause_shows_its_effect(sound):
    edited = sound.replace(template=sound.source.replace("{{- '<|im_end|>' }}", "{{- '<|im_ned|>' }}"))
    assert [f.rule for f in rolecall.check(edited, ignore=["marker-not-one-token"]).errors] == [
        "reply-unterminated"
    ]
    with pytest.raises(FieldError, match="Did you mean bos-doubled"):
        rolecall.check(sound, ignore=["bos-double"])


def test_a_tool_calls_own_terminator_must_be_a_stop():
    llama = loaded("models/llama-3.1")
    (finding,) = rolecall.check(llama.replace(stop_ids=[128001, 128009])).errors
    assert finding.key == ("reply-end-not-a-stop", "<|eom_id|>")


@pytest.mark.parametrize(
    "changes",
    [
        {"stop_ids": [0]},
        {"stop_ids": [2, 19]},
        {"stop_ids": [2, 2]},
        {"stop_ids": [2, 10**6]},
        {"stop_ids": [], "stop_strings": ["<|im_end|>"]},
        {"stop_strings": ["<|im_end|>"]},
        {"stop_strings": ["END"]},
    ],
)
def test_a_fix_removes_its_finding(new, sound, changes):
    (finding,) = new(**changes)
    assert new(**changes | finding.fix.changes) == []


def test_a_tag_can_be_allowed_by_its_fix():
    qwen = loaded("models/qwen3")
    template = qwen.replace(allow={"assistant": ["<think>", "<tool_call>", "</tool_call>"]})
    (finding,) = [f for f in rolecall.check(template).findings if f.rule == "reply-tag-not-allowed"]
    assert template.replace(**finding.fix.changes) == qwen


@pytest.mark.parametrize(
    "source",
    [
        "{% for m in messages %}{% if m.role != ['user', 'assistant'][loop.index0 % 2] %}"
        "{{ raise_exception('No') }}"
        "{% endif %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"
        "{{ '<|im_start|>assistant\n' if add_generation_prompt }}",
        "{% for m in messages %}{{ 'Q: ' + m.content + '\nA:' if m.role != 'assistant' "
        "else ' ' + m.content.split('</think>')[-1] + '<|im_end|>' }}{% endfor %}",
    ],
    ids=["a refusal", "no generation prompt, tools or parts, and stripped reasoning"],
)
def test_what_is_deliberate_is_no_error(smollm, source):
    assert rolecall.check(smollm.replace(template=source)).errors == []


def test_a_format_that_stops_at_the_next_header_is_terminated(smollm):
    assert rolecall.check(smollm.replace(layout="### Human:", stop_strings=["### Human:"])).errors == []
    (finding,) = rolecall.check(smollm.replace(layout="### Human:")).errors
    assert finding.rule == "reply-unterminated"


@pytest.mark.parametrize("model", ["qwen3", "llama-3.1", "gemma-3", "mistral-v1", "codellama-70b"])
def test_a_sound_model_has_no_error(model):
    assert rolecall.check(loaded(f"models/{model}")).errors == []


def test_capabilities_say_what_happens_instead():
    found = {each.name: each.detail for each in rolecall.check(loaded("models/llama-3.1")).capabilities}
    assert found == {
        "system role": "",
        "later system message": "",
        "developer role": "",
        "other roles": "",
        "tools": "",
        "parallel calls": "refused",
        "content parts": "written as a list",
        "results in any order": "refused",
        "documents": "dropped",
        "reasoning": "never written",
        "stable prefix": "",
    }


def test_a_fault_behind_a_switch_is_found(new):
    (finding,) = new(
        "'<|im_start|>assistant\\n'", "'<|im_start|>' + ('user' if terse else 'assistant') + '\\n'"
    )
    assert (finding.severity, finding.probe) == ("error", "single turn, terse=true")


def test_cases_run_too(new):
    cases = [Case("order 66", Conversation([says("user", "Order 66?")]))]
    hidden, finding = new("{{- content }}", "{{- content + 1 if '66?' in content else content }}", cases)
    assert hidden.rule == "hidden-behaviour"
    assert (finding.rule, finding.severity, finding.probe) == ("crash", "error", "case order 66")


def test_a_case_may_hold_what_would_be_a_fault_in_a_template(new):
    calls = [call("weather", {"city": "a", "note": "a \\u00e9 &amp; {'k': None}"})] * 2
    said = says("user", " None {'a': 1} \\n <|im_ned|> \r\n")
    messages = [said, says("assistant", "", tool_calls=calls), says("tool", "a"), REPLY, said, ASK, ASK]
    assert new(cases=[Case("odd", Conversation(messages, TOOLS))]) == []


@pytest.mark.parametrize(
    ("source", "rule"),
    [
        ("", "template-unusable"),
        ("{% if %}", "template-unusable"),
        ("{{ a.b }}", "crash"),
        ("{# #}", "input-lost"),
    ],
)
def test_a_template_that_gives_nothing_is_an_error_and_raises_none(smollm, source, rule):
    assert rule in {finding.rule for finding in rolecall.check(smollm.replace(template=source)).errors}


def test_each_named_source_is_checked(sound):
    template = sound.replace(
        template={"default": sound.source, "rag": sound.source.replace("im_end", "im_ned")}
    )
    assert {(f.rule, f.source) for f in rolecall.check(template).errors} == {("marker-not-one-token", "rag")}


def test_a_finding_that_becomes_graver_is_new(sound):
    def without(condition):
        return rolecall.check(
            sound.replace(template=sound.source.replace("in messages", f"in messages if {condition}"))
        )

    mild = without("m.role != 'system' or messages | length > 1")
    grave = without("m.role != 'system'")
    assert ("input-lost", "system prompt") in {finding.key for finding in grave.against(mild).new}
    assert mild.against(grave).new == []


def test_a_check_leaves_the_collector_running(sound):
    with pytest.raises(FieldError):
        rolecall.check(sound, ignore=["nothing"])
    assert gc.isenabled()


def test_a_report_survives_json(sound):
    report = rolecall.check(sound.replace(stop_ids=[0]))
    assert Report.model_validate_json(report.model_dump_json()) == report


def test_a_capability_that_the_baseline_had_is_missed(new):
    found = new("m in messages", "m in messages if m.role in ['system', 'user', 'assistant', 'tool']")
    assert [(each.severity, each.subject) for each in found] == [
        ("warning", "developer role"),
        ("warning", "other roles"),
    ]
