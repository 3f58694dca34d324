"""What a template does not support is a capability, and what servers repair is only for information."""

import pytest

import rolecall
from rolecall import Case
from rolecall.probes import PROBES

PLAIN = (
    "{% for m in messages if m.role in ('user', 'assistant') or (m.role == 'system' and m == messages[0]) %}"
    "<|im_start|>{{ m.role }}\n{{ m.content if m.content is string }}<|im_end|>\n{% endfor %}"
    "{{ '<|im_start|>assistant\n' if add_generation_prompt }}"
)


def lost(report):
    return [(each.severity, each.subject) for each in report.findings if each.rule == "input-lost"]


def test_what_a_template_makes_no_attempt_at_is_only_a_capability(smollm):
    report = rolecall.check(smollm.replace(template=PLAIN))
    assert lost(report) == []
    assert {each.name for each in report.capabilities if each.detail == "dropped"} >= {
        *("later system message", "developer role", "other roles", "tools", "content parts", "documents")
    }


@pytest.mark.parametrize(("probe", "subject"), [("tools", "tools"), ("developer role", "developer message")])
def test_a_case_that_needs_it_is_warned(smollm, probe, subject):
    report = rolecall.check(smollm.replace(template=PLAIN), [Case("ours", PROBES[probe])])
    assert lost(report) == [("warning", subject)]


@pytest.mark.parametrize(
    ("attempt", "subject"),
    [
        ("{% if tools and tools is string %}{{ tools | tojson }}{% endif %}", "tools"),
        ("{% if messages[0].rol == 'developer' %}{{ messages[0].content }}{% endif %}", "developer message"),
    ],
)
def test_an_attempt_that_writes_nothing_is_warned(smollm, attempt, subject):
    assert lost(rolecall.check(smollm.replace(template=attempt + PLAIN))) == [("warning", subject)]


def test_failing_on_arguments_that_servers_parse_first_is_for_information(new):
    (finding,) = new("arguments if arguments is string else arguments | tojson", "dict(arguments) | tojson")
    assert (finding.severity, finding.key) == ("info", ("crash", "arguments as a string"))


@pytest.mark.parametrize(
    ("kept", "severity"),
    [
        ("not messages[loop.index :] | selectattr('role', 'eq', 'user') | list", "info"),
        ("loop.last", "warning"),
    ],
)
def test_reasoning_may_be_stripped_at_the_next_question_but_not_between_calls(new, kept, severity):
    (finding,) = new("if m.reasoning_content", f"if m.reasoning_content and {kept}")
    assert (finding.severity, finding.key) == (severity, ("history-changes", "reasoning"))


def test_documents_and_labelled_results_are_capabilities(sound):
    source = sound.source.replace("m.role + '\\n'", "m.role + '\\n' + m.get('tool_call_id', '')")
    report = rolecall.check(sound.replace(template="{{ documents | tojson if documents }}" + source))
    assert [each.name for each in report.capabilities if not each.supported] == []
