import re

import pytest

import rolecall
from rolecall.comparison import groups_for
from rolecall.probes import PROBES
from tests.comparison.editing import (
    NO_THINK_END,
    ONE_LINE,
    RENAMED_ARGUMENTS,
    SPACE_IN_PROMPT,
    edited,
    line_of,
    marked,
    qwen3,
)
from tests.models import loaded, trl_templates
from tests.sampling import sampled

pytestmark = pytest.mark.usefixtures("unhurried")

EDITS = {
    "a deleted marker": NO_THINK_END,
    "a space for a newline": SPACE_IN_PROMPT,
    "a renamed key": RENAMED_ARGUMENTS,
    "a filter's argument": ("tool | tojson", "tool | tojson(indent=2)"),
    "a marker replaced everywhere": ("<|im_end|>", "<|endoftext|>"),
    "a condition": ("loop.index0 > ns.last_query_index", "true"),
    "a wrapping": ("{{- content }}", "{{- '<b>' + content + '</b>' }}"),
    "a new block": (
        "{%- if tools %}",
        "{%- if documents %}\n{{- documents | tojson }}\n{%- endif %}\n{%- if tools %}",
    ),
}


def test_a_group_says_where_on_which_line_and_which_tokens(smollm):
    after = edited(smollm, ("assistant\n' }}", "assistant ' }}"))
    comparison = rolecall.diff(smollm, after)
    (group,) = comparison.groups
    assert (group.where, group.example) == ("in the generation prompt", "single turn")
    assert group.lines == (line_of(after, "assistant ' }}"),)
    assert [[t.id for t in side.tokens if t.marked] for side in (group.before, group.after)] == [[198], [216]]
    encoding = after.encode_conversation(rolecall.Conversation.as_written(group.conversation))
    assert (encoding.ids[group.position :], encoding.text[slice(*group.span)]) == ([216], " ")
    assert group.probes == comparison.changed
    assert "no generation prompt" not in comparison.changed
    assert rolecall.Comparison.model_validate_json(comparison.model_dump_json()) == comparison


def test_deleting_the_end_of_qwen3s_empty_reasoning_shows():
    comparison = rolecall.diff(qwen3(), edited(qwen3(), NO_THINK_END))
    (group,) = comparison.groups
    assert all(name.endswith("enable_thinking=false") for name in comparison.changed)
    assert (marked(group.before), marked(group.after)) == ("</think>\n\n", "")
    assert group.lines == (line_of(qwen3(), NO_THINK_END[0]),)


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_one_edit_is_one_group_and_stays_one_beside_another(edit):
    other = ("You may call", "You can call")
    (alone,) = rolecall.diff(qwen3(), edited(qwen3(), edit)).groups
    both = rolecall.diff(qwen3(), edited(qwen3(), edit, other)).groups
    assert len(both) == 2
    assert (alone.lines, alone.probes) in [(group.lines, group.probes) for group in both]


def test_every_edit_at_once_gives_a_group_each():
    assert len(rolecall.diff(qwen3(), edited(qwen3(), *EDITS.values())).groups) == len(EDITS)


def test_two_edits_of_a_one_line_template_are_two_groups(smollm):
    before = smollm.replace(template=ONE_LINE)
    groups = rolecall.diff(before, edited(before, ("<|im_end|>\\n", "<|im_end|>"), SPACE_IN_PROMPT)).groups
    assert len(groups) == 2
    assert groups[1].where == "in the generation prompt"


def test_edits_that_touch_in_the_prompt_add_no_third_group(smollm):
    before = smollm.replace(template=ONE_LINE)
    after = edited(before, ("<|im_end|>\\n", "END"), ("<|im_start|>assistant", "REPLY"))
    assert len(rolecall.diff(before, after).groups) == 2


def test_one_edit_in_a_rewritten_source_is_one_group():
    source = edited(qwen3(), RENAMED_ARGUMENTS).source
    numbers = iter(range(1000))
    rewritten = re.sub(r"(?m)^ *(?=\{)", lambda _: f"{{#- step {next(numbers)} #}}", source)
    (group,) = rolecall.diff(qwen3(), qwen3().replace(template=rewritten)).groups
    assert (marked(group.after), group.where) == ("parameters", "in tool calls")
    assert group.lines == (line_of(qwen3(), RENAMED_ARGUMENTS[0]),)


def test_two_edits_in_a_reformatted_source_are_two_groups():
    after = edited(qwen3(), RENAMED_ARGUMENTS, EDITS["a filter's argument"], ("    ", "\t"), (" %}", "%}"))
    assert [group.lines for group in rolecall.diff(qwen3(), after).groups] == [
        (line_of(qwen3(), text),) for text in ("tool | tojson", RENAMED_ARGUMENTS[0])
    ]


def test_a_second_change_to_one_tag_is_not_hidden(smollm):
    before = smollm.replace(template="{{ 'Be kind. " + "And so on. " * 40 + "Never lie.' }}" + ONE_LINE)
    (group,) = rolecall.diff(before, edited(before, ("kind", "curt"), ("Never", "Always"))).groups
    assert (marked(group.after), group.also) == (" curt", ("`Never` becomes `Always`",))


def test_a_default_variable_is_an_edit_of_its_own():
    after = edited(qwen3(), RENAMED_ARGUMENTS).replace(variables={"enable_thinking": False})
    groups = rolecall.diff(qwen3(), after).groups
    assert [group.where for group in groups] == ["in the generation prompt", "in tool calls"]


def test_a_variable_that_only_one_template_reads_is_varied(smollm):
    plain, switched = (smollm.replace(template=ONE_LINE + end) for end in ("", "{% if terse %}!{% endif %}"))
    for a, b in ((plain, switched), (switched, plain)):
        assert "single turn, terse=true" in rolecall.diff(a, b).changed


def test_the_same_text_as_other_ids_is_one_group(smollm, gpt2):
    (group,) = rolecall.diff(smollm, gpt2.replace(template=smollm.source)).groups
    assert (group.kind, group.position) == ("ids", 0)
    (group,) = rolecall.diff(smollm, smollm.replace(control_ids=smollm.control_ids - {2})).groups
    assert (group.kind, group.probes, marked(group.after)) == ("ids", ("injection",), "<|im_end|>")


def test_probes_that_now_fail_or_work_are_grouped(smollm):
    refusal = "\n{% if messages[0].role == 'system' %}{{ raise_exception('No system.') }}{% endif %}"
    before, after = smollm.replace(template=ONE_LINE), smollm.replace(template=ONE_LINE + refusal)
    (group,) = rolecall.diff(before, after).groups
    assert (group.kind, group.lines, group.example, group.after) == ("fails", (2,), "system prompt", None)
    assert "No system." in group.after_error
    (back,) = rolecall.diff(after, before).groups
    assert (back.kind, back.probes, back.before_error) == ("works", group.probes, group.after_error)


def test_one_conversation_has_only_its_own_groups():
    after = edited(qwen3(), SPACE_IN_PROMPT, RENAMED_ARGUMENTS)
    found = {name: groups_for(qwen3(), after, PROBES[name]) for name in PROBES}
    assert [len(found[name]) for name in ("ends with a reply", "single turn", "tool result")] == [0, 1, 2]


def test_a_very_long_conversation_is_grouped_too(smollm):
    turns = [{"role": ("user", "assistant")[n % 2], "content": f"Turn {n}."} for n in range(2001)]
    before = smollm.replace(template=ONE_LINE)
    after = edited(before, ("m.content", "m.content | upper"), SPACE_IN_PROMPT)
    assert len(groups_for(before, after, rolecall.Conversation(turns, add_generation_prompt=True))) == 2


@pytest.mark.parametrize("model", ["models/mistral-v1", "models/gemma-3", "models/llama-3.1"])
def test_marks_are_the_tokens_that_differ_with_any_tokenizer(model):
    before = loaded(model).replace(template="{{ bos_token }}Be kind, always. {{ messages[-1].content }}")
    (group,) = rolecall.diff(before, edited(before, ("kind", "unkindly"))).groups
    old, new = ([t.id for t in side.tokens if not t.marked] for side in (group.before, group.after))
    assert (marked(group.before).strip(), marked(group.after).strip(), old) == ("kind", "unkindly", new)


@pytest.mark.parametrize(
    "name",
    sampled(
        ["cohere2", "deepseekv3", "gemma3", "glm4moe", "gptoss", "llama3", "llama3_1", "phi3", "qwen3_coder"],
        1,
    ),
)
def test_two_edits_of_a_real_template_give_the_groups_that_each_gives_alone(smollm, name):
    before = smollm.replace(template=trl_templates()[name])
    tags = [found.end() for found in re.finditer(r"\{\{-?", before.source)]

    def rows(*insertions):
        source = before.source
        for place, text in sorted(insertions, reverse=True):
            source = f"{source[:place]} '{text}' ~ {source[place:]}"
        groups = rolecall.diff(before, before.replace(template=source)).groups
        return sorted((group.lines, group.probes) for group in groups)

    middle, last = (tags[len(tags) // 2 - 1], " "), (tags[-1], "Note")
    assert rows(middle, last) == sorted(rows(middle) + rows(last)) != []
