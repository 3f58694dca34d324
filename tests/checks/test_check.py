import pytest

import rolecall
from rolecall import Case, Conversation, FieldError, Report
from rolecall.checks import catalog
from rolecall.checks.variables import settings
from rolecall.render import isolation
from tests.conformance.conversations import ASK, REPLY, TOOLS, call, says
from tests.models import loaded

LOOP = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


@pytest.fixture(scope="module")
def sound(smollm):
    return smollm.replace(template=catalog.sound_source())


@pytest.fixture(scope="module")
def new(sound):
    """The findings that an edit of the sound template brings."""
    before = rolecall.check(sound)

    def check(old="", new="", cases=(), **changes):
        assert old in sound.source
        edited = sound.replace(template=sound.source.replace(old, new, 1), **changes)
        return rolecall.check(edited, cases).against(before).new

    return check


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
    assert Conversation.from_json(finding.conversation).add_generation_prompt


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
        "tools": "",
        "parallel calls": "refused",
        "content parts": "written as a list",
        "reasoning": "never written",
        "stable prefix": "",
    }


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{% if think is defined and think is false %}{% endif %}", ["think=true", "think=false"]),
        ("{% set on = think | default(true) %}{{ 'a' if on }}", ["think=true", "think=false"]),
        (
            "{% set e = effort or 'low' %}{% if e in ['high', 'max'] %}{% endif %}",
            ['effort="high"', 'effort="max"'],
        ),
        ("{% set words = {'low': 'a', 'high': 'b'} %}{{ words[effort] }}", ['effort="low"', 'effort="high"']),
        ("{% set ns = namespace(m=mode) %}{{ 'a' if ns.m == 'fast' }}", ['mode="fast"']),
        ("{{ bos_token }}{{ name }}{% set own = 1 %}{{ own }}", ['name="a sample"']),
    ],
)
def test_variables_are_varied_over_the_values_that_are_tested(smollm, source, expected):
    assert [str(each) for each in settings(smollm.replace(template=source))] == expected


def test_a_fault_behind_a_switch_is_found(new):
    (finding,) = new(
        "'<|im_start|>assistant\\n'", "'<|im_start|>' + ('user' if terse else 'assistant') + '\\n'"
    )
    assert (finding.severity, finding.probe) == ("error", "single turn, terse=true")


def test_cases_run_too(new):
    cases = [Case("order 66", Conversation([says("user", "Order 66?")]))]
    (finding,) = new("{{- content }}", "{{- content + 1 if '66?' in content else content }}", cases)
    assert (finding.rule, finding.severity, finding.probe) == ("crash", "error", "case order 66")


def test_a_case_may_hold_what_would_be_a_fault_in_a_template(new):
    calls = [call("weather", {"city": "a", "note": "a \\u00e9 &amp; {'k': None}"})] * 2
    said = says("user", " None {'a': 1} \\n <|im_ned|> \r\n")
    messages = [said, says("assistant", "", tool_calls=calls), says("tool", "a"), REPLY, said, ASK, ASK]
    assert new(cases=[Case("odd", Conversation(messages, TOOLS))]) == []


@pytest.mark.parametrize("is_isolated", [False, True])
def test_a_hang_on_one_probe_is_a_finding_and_the_other_rules_report(new, monkeypatch, request, is_isolated):
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "2")
    if is_isolated:
        isolation.enable(1)
        request.addfinalizer(isolation.shutdown)
    found = new("{%- if tools %}", f"{{%- if documents %}}{LOOP}{{% endif %}}{{%- if tools %}}", stop_ids=[0])
    assert [(f.rule, f.probe) for f in found] == [
        ("reply-end-not-a-stop", "ends with a reply"),
        ("hang", "documents"),
    ]
    assert "ROLECALL_MAX_RENDER_SECONDS" in found[1].message


def test_a_hang_on_every_probe_ends(smollm, monkeypatch):
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "0.5")
    report = rolecall.check(smollm.replace(template=LOOP, stop_ids=[19]))
    assert {finding.rule for finding in report.errors} == {"hang", "stop-id-is-text"}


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


def test_a_report_survives_json(sound):
    report = rolecall.check(sound.replace(stop_ids=[0]))
    assert Report.model_validate_json(report.model_dump_json()) == report
