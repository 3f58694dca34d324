from unittest import mock

import pytest

import rolecall
from rolecall import limits
from rolecall.checks import check_with
from rolecall.checks.probing import Prober
from rolecall.comparison import diff_with
from rolecall.probes import PROBES
from tests.checks.test_hangs import LOOP
from tests.comparison.editing import NO_THINK_END, ONE_LINE, RENAMED_ARGUMENTS, SPACE_IN_PROMPT, edited, qwen3


def test_a_template_is_the_same_as_itself(smollm):
    comparison = rolecall.diff(smollm, smollm)
    assert (comparison.differs, comparison.verdict) == (False, "same")


def test_changed_fields_are_reported_though_no_id_changes(smollm):
    after = smollm.replace(
        stop_ids=[0], stop_strings=["\nUser:"], variables={"tone": "dry"}, allow={"tool": ["<repo_name>"]}
    )
    comparison = rolecall.diff(smollm, after)
    assert {field.name: (field.removed, field.added) for field in comparison.fields} == {
        "Reply format": ((), ("ending = <|im_end|>↵",)),
        "Stop tokens": (("<|im_end|> (2)",), ("<|endoftext|> (0)",)),
        "Stop strings": ((), ("↵User:",)),
        "Allowed tags": ((), ("<repo_name> for tool",)),
        "Variables": ((), ('tone = "dry"',)),
    }
    assert (comparison.verdict, comparison.differs, comparison.changed) == ("differs", True, ())


def test_another_tokenizer_and_its_control_tokens_are_reported(smollm, gpt2):
    fields = {
        field.name: field for field in rolecall.diff(smollm, gpt2.replace(template=smollm.source)).fields
    }
    assert fields["Tokenizer"].added[0].endswith("50,257 tokens")
    assert "<|im_start|> (1)" in fields["Control tokens"].removed


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (
            NO_THINK_END,
            "With `enable_thinking=false`, the prompt now leaves reasoning open; before, it closed",
        ),
        (("assistant\\n' }}", "assistant\\n<think>' }}"), "The prompt now leaves reasoning open"),
        (RENAMED_ARGUMENTS, '"parameters"'),
        (("{{- '<tool_call>\\n", "{{- '<call>\\n"), "The tool-call syntax changes"),
        (("arguments | tojson", "arguments"), "The tool-call syntax changes"),
    ],
)
def test_a_change_that_parsers_depend_on_is_a_warning(edit, expected):
    (warning,) = rolecall.diff(qwen3(), edited(qwen3(), edit)).warnings
    assert expected in warning


@pytest.mark.parametrize(
    "edit", [SPACE_IN_PROMPT, ("<|im_end|>", "<|endoftext|>"), ("<|im_start|>", "### "), ("# Tools", "# Kit")]
)
def test_other_changes_around_calls_and_reasoning_are_no_warning(edit):
    comparison = rolecall.diff(qwen3(), edited(qwen3(), edit))
    assert comparison.changed
    assert comparison.warnings == ()


def test_a_syntax_error_on_either_side_is_one_group(smollm):
    broken = smollm.replace(template="Hello\n{% if %}")
    for a, b, kind, side in ((smollm, broken, "fails", "second"), (broken, smollm, "works", "first")):
        comparison = rolecall.diff(a, b)
        assert [group.kind for group in comparison.groups] == [kind]
        assert comparison.warnings[0].startswith(f"The {side} template cannot run. Template line 2: Syntax")


def test_templates_that_both_cannot_run_are_not_called_alike(smollm, gpt2):
    comparison = rolecall.diff(smollm.replace(template="{% if %}"), smollm.replace(template="{{"))
    assert comparison.differs
    assert comparison.summary.startswith("No difference found: neither template renders")
    assert rolecall.diff(gpt2, smollm).warnings[0] == "The first template cannot run. It has no Jinja source."


def test_a_hang_on_one_probe_leaves_the_rest_compared(smollm, monkeypatch):
    monkeypatch.setenv(limits.RENDER_TIME.setting, "1")
    hang = "{% if documents %}{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    before = smollm.replace(template=ONE_LINE)
    comparison = rolecall.diff(
        before, edited(before, SPACE_IN_PROMPT, ("{% for m", hang + "{% endif %}{% for m"))
    )
    assert [(group.kind, group.example) for group in comparison.groups] == [
        ("fails", "documents"),
        ("text", "single turn"),
    ]
    assert "passes a limit on “documents”" in comparison.warnings[0]


def test_what_a_check_has_run_is_compared_without_running_it_again(smollm):
    after = smollm.replace(template=smollm.source.replace("helpful", "useful"))
    first, second = Prober(smollm), Prober(after)
    for prober in (first, second):
        check_with(prober, (), ())
    real = rolecall.Template.encode_conversation
    with mock.patch.object(
        rolecall.Template, "encode_conversation", autospec=True, side_effect=real
    ) as encode:
        comparison = diff_with(first, second, (), None)
    assert not any(call.args[1] in PROBES.values() for call in encode.call_args_list)
    assert comparison.changed
    assert comparison == rolecall.diff(smollm, after)


def test_a_hang_that_a_check_met_is_still_a_warning(smollm, monkeypatch):
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "0.5")
    hangs = Prober(smollm.replace(template=f"{{%- if documents %}}{LOOP}{{% endif %}}{smollm.source}"))
    check_with(hangs, (), ())
    (warning,) = diff_with(Prober(smollm), hangs, (), None).warnings
    assert warning.startswith("The second template passes a limit on “documents”.")
