from unittest import mock

import pytest

import rolecall
from rolecall.checks.conditions import MOST_COMBINATIONS, combined_settings
from rolecall.checks.findings import Against
from rolecall.checks.probing import Prober
from rolecall.checks.witnessing import searches
from rolecall.comparison import agent_sized, diff_with, markdown, wording
from tests.comparison.editing import ONE_LINE, SPACE_IN_PROMPT, edited, qwen3

pytestmark = pytest.mark.usefixtures("unhurried")

# No search can make a conversation for this.
IMPOSSIBLE = "\n{% if messages[0].content | upper == 'lower' %}!{% endif %}"


def test_the_same_program_is_the_same_even_where_no_probe_goes(smollm):
    before = smollm.replace(template=ONE_LINE)
    after = edited(before, ("{{ 'Psst.' if", "{# rare #}{{- 'Ps' ~ 'st.' if"))
    comparison = rolecall.diff(before, after)
    assert (comparison.verdict, comparison.differs, comparison.unreached) == ("same", False, ())
    assert comparison.summary.startswith("Same: ")


def test_the_same_program_with_another_field_differs(smollm):
    comparison = rolecall.diff(smollm, smollm.replace(template=smollm.source + "{# x #}", stop_strings=["x"]))
    assert (comparison.verdict, comparison.differs, comparison.changed) == ("differs", True, ())
    assert comparison.summary.startswith("Differs in these fields: stop strings.")


def test_a_source_that_only_one_template_has_is_no_proof(smollm):
    after = smollm.replace(template={"default": smollm.source, "tool_use": smollm.source})
    assert rolecall.diff(smollm, after).verdict == "no-difference-found"


def test_without_a_proof_it_says_what_was_tried_and_what_was_not_turned(smollm):
    before = smollm.replace(template=ONE_LINE + IMPOSSIBLE)
    case = rolecall.Case("hello", rolecall.Conversation([{"role": "user", "content": "Hello."}]))
    comparison = rolecall.diff(before, edited(before, ("{{ m.content }}", "{{ [m.content][0] }}")), [case])
    tried = comparison.tried
    assert (comparison.verdict, comparison.differs) == ("no-difference-found", False)
    assert (tried.agent_sized, tried.cases) == (len(agent_sized.conversations()), 1)
    assert sum(dict(tried).values()) == comparison.conversations
    assert wording.of_tried(tried) in comparison.summary
    assert "same" not in comparison.summary.lower()
    assert [(each.side, each.line) for each in comparison.unturned if each.line == 2] == [("after", 2)]
    assert "+ line 2: whether text is `lower`" in markdown.comment(comparison, Against((), (), ()))


def test_a_search_that_ran_out_is_reported(smollm):
    before = smollm.replace(template=ONE_LINE)
    first, second = Prober(before), Prober(edited(before, ("{{ m.content }}", "{{ [m.content][0] }}")))
    searches(second)["default"] = searches(second)["default"]._replace(ran_out=True)
    comparison = diff_with(first, second, (), None)
    assert (comparison.verdict, comparison.ran_out) == ("no-difference-found", True)
    assert wording.RAN_OUT in markdown.comment(comparison, Against((), (), ()))


def test_beside_a_difference_only_questions_that_the_change_brings_are_listed(smollm):
    plain, asking = (smollm.replace(template=ONE_LINE + end) for end in ("\n", IMPOSSIBLE))
    assert rolecall.diff(asking, edited(asking, SPACE_IN_PROMPT)).unturned == ()
    assert [each.line for each in rolecall.diff(plain, edited(asking, SPACE_IN_PROMPT)).unturned] == [2]


def test_large_conversations_with_equal_text_are_not_tokenized():
    after = edited(qwen3(), ("{{- content }}", "{{- [content][0] }}"))
    real = rolecall.Template.encode_conversation
    with mock.patch.object(
        rolecall.Template, "encode_conversation", autospec=True, side_effect=real
    ) as encode:
        assert rolecall.diff(qwen3(), after).tried.agent_sized
    large = list(agent_sized.conversations().values())
    assert not any(call.args[1] in large for call in encode.call_args_list)


def test_large_conversations_count_in_the_row_that_small_ones_show():
    (group,) = rolecall.diff(qwen3(), edited(qwen3(), SPACE_IN_PROMPT)).groups
    assert (group.example, "very long result" in group.probes) == ("single turn", True)


@pytest.mark.parametrize(
    "condition",
    [
        "{% if fast and mode == 'raw' %}X{% endif %}",
        "{% if fast %}{% if mode == 'raw' %}X{% endif %}{% endif %}",
        "{% if not fast %}{% elif mode == 'raw' %}X{% endif %}",
        "{% set quick = fast | default(false) %}{{ 'X' if quick and mode == 'raw' }}",
        "{% set ns = namespace(on=false) %}{% if fast %}{% set ns.on = true %}{% endif %}"
        "{{ 'X' if ns.on and mode == 'raw' }}",
        "{% if fast and mode == 'raw' and slow is not defined %}X{% endif %}",
    ],
)
def test_variables_that_meet_in_a_condition_are_varied_together(smollm, condition):
    before = smollm.replace(template=ONE_LINE + condition)
    comparison = rolecall.diff(before, edited(before, ("X", "Y")))
    assert 'single turn, fast=true, mode="raw"' in comparison.changed
    assert comparison.groups[0].conversation["chat_template_kwargs"] == {"fast": True, "mode": "raw"}


def test_variables_that_never_meet_are_not_combined(smollm):
    assert combined_settings(smollm.replace(template="{{ 'a' if fast }}{{ 'b' if slow }}")) == []


def test_a_wide_condition_leaves_room_for_a_narrow_one(smollm):
    wide = " and ".join(f"flag{number}" for number in range(16))
    found = combined_settings(smollm.replace(template=f"{{{{ 'a' if {wide} }}}}{{{{ 'b' if a and not b }}}}"))
    assert len(found) == MOST_COMBINATIONS
    assert ["a=true", "b=false"] in [list(map(str, each)) for each in found]
