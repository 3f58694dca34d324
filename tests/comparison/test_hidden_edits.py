"""Edits that act only on input which no fixed probe has."""

from functools import cache

import pytest

import rolecall
from tests.comparison.editing import ONE_LINE, edited, marked, qwen3
from tests.models import trl_templates

pytestmark = pytest.mark.usefixtures("unhurried")

CONTENT = "set content = message.content"
LOOP = "{%- for message in messages %}"
RESULT = "message.content|tojson"


@cache
def gpt_oss():
    return qwen3().replace(template=trl_templates()["gptoss"])


def example_of(a, b):
    """The first row's conversation, once it is seen to give other IDs."""
    comparison = rolecall.diff(a, b)
    assert (comparison.verdict, comparison.differs) == ("differs", True)
    for group in comparison.groups:
        if group.kind == "text":
            conversation = rolecall.Conversation.as_written(group.conversation)
            assert a.reference_ids(conversation) != b.reference_ids(conversation)
    return rolecall.Conversation.as_written(comparison.groups[0].conversation)


def longest(conversation):
    return max(len(message.get("content") or "") for message in conversation.messages)


EDITS = {
    "long messages are cut": (qwen3, (CONTENT, f"{CONTENT}[:20000]"), longest, 20001),
    "results are cut": (gpt_oss, (RESULT, "message.content[:50]|tojson"), longest, 51),
    "only the last messages": (
        qwen3,
        (LOOP, "{%- for message in messages[-20:] %}"),
        lambda found: len(found.messages),
        21,
    ),
    "only the first tools": (qwen3, ("in tools %}", "in tools[:5] %}"), lambda found: len(found.tools), 6),
    "an address is replaced": (
        qwen3,
        (CONTENT, f"{CONTENT} | replace('example.com', 'example.org')"),
        lambda found: sum("example.com" in message["content"] for message in found.messages),
        1,
    ),
}


@pytest.mark.parametrize("is_undone", [False, True])
@pytest.mark.parametrize(("template", "edit", "measure", "smallest"), EDITS.values(), ids=EDITS)
def test_it_differs_with_the_smallest_conversation(template, edit, measure, smallest, is_undone):
    sides = template(), edited(template(), edit)
    assert measure(example_of(*(sides[::-1] if is_undone else sides))) == smallest


@pytest.mark.parametrize(
    ("written", "old", "new", "smallest"),
    [
        ("m.content[:X]", "20000", "30000", 20001),
        ("m.content[:X]", "200000", "200001", 200001),
        ("m.content ~ ('!' if m.content | length X 7000 else '')", ">", ">=", 7000),
    ],
)
def test_a_limit_that_moves_differs(smollm, written, old, new, smallest):
    a, b = (
        smollm.replace(template=ONE_LINE.replace("m.content", written.replace("X", each)))
        for each in (old, new)
    )
    assert longest(example_of(a, b)) == smallest


def test_a_count_that_moves_by_one_differs(smollm):
    a, b = (
        smollm.replace(template=f"{ONE_LINE}{{{{ '!' if messages | length {x} 40 }}}}") for x in (">", ">=")
    )
    assert len(example_of(a, b).messages) == 40


def test_the_witnesses_of_both_versions_run(smollm):
    a, b = (
        smollm.replace(template=f"{ONE_LINE}{{{{ '!' if '{word}' in messages[-1].content }}}}")
        for word in ("refund", "invoice")
    )
    comparison = rolecall.diff(a, b)
    (group,) = comparison.groups
    assert len(set(comparison.changed)) == len(comparison.changed) >= 2
    assert all(name.startswith("witness") for name in comparison.changed)
    assert len(group.also) == 1


def test_a_case_is_made_smaller_and_keeps_its_name(smollm):
    before = smollm.replace(template=ONE_LINE)
    messages = [{"role": "user", "content": "Hello."}, {"role": "user", "content": "Bye.", "secret": True}]
    case = rolecall.Case("whisper", rolecall.Conversation(messages * 3))
    (group,) = rolecall.diff(before, edited(before, ("Psst.", "Shh.")), [case]).groups
    assert (group.example, len(group.conversation["messages"])) == ("case whisper", 1)


def test_equal_text_differs_if_someone_else_wrote_its_control_token(smollm):
    ending = "{% if messages | length > 200 %}{{ '<|im_' ~ X ~ 'nd|>' }}{% endif %}"
    a, b = (
        smollm.replace(template=ONE_LINE + ending.replace("X", x)) for x in ("'e'", "messages[1].content[1]")
    )
    comparison = rolecall.diff(a, b)
    assert "very many turns" in next(group for group in comparison.groups if group.kind == "ids").probes


def looped(template):
    """gpt-oss with every call of a message, where it writes only the first."""
    last = "{%- set last_tool_call.name = tool_call.name %}"
    first = "{%- set tool_call = message.tool_calls[0] %}"
    return edited(
        template, (first, "{%- for tool_call in message.tool_calls %}"), (last, last + "{%- endfor %}")
    )


@pytest.mark.parametrize("others", [(), (("Knowledge cutoff", "Cutoff"),)])
def test_a_row_shows_that_an_added_call_also_relabels_a_result(others):
    groups = rolecall.diff(gpt_oss(), edited(looped(gpt_oss()), *others)).groups
    (group,) = (each for each in groups if each.kind == "text" and "single turn" not in each.probes)
    assert "to=functions." in "".join(token.text for token in group.after.tokens if token.marked)
    relabelled, repeated = group.also
    assert relabelled.startswith("`check_stock` becomes `book_repair` after `<|call|><|start|>functions.`")
    # The text beside the calls is inside the loop too.
    assert repeated.startswith("`assistant<|channel|>analysis<|message|>")


def test_a_row_shows_each_role_whose_text_is_cut(smollm):
    before = smollm.replace(template=ONE_LINE)
    (group,) = rolecall.diff(before, edited(before, ("m.content", "(m.content | string)[:20000]"))).groups
    assert len(group.also) >= 3
    assert any("very long system prompt" in each for each in group.also)


def test_a_row_shows_what_its_edit_changes_on_other_lines(smollm):
    source = "{% set short = false %}\n{{ 'Be brief.' if short }}\n" + ONE_LINE.replace(
        "{{ m.content }}", "\n{{ m.content if not (short and m.role == 'system') }}"
    )
    before = smollm.replace(template=source)
    (group,) = rolecall.diff(before, edited(before, ("= false", "= true"))).groups
    assert marked(group.after).startswith("Be brief.")
    assert group.also[0].startswith("`You·are·a·support·agent·for·a·bike·shop.·Be·brief.` is removed after")
