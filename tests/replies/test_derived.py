"""Families of reply formats that none of trl's templates has."""

import pytest

import rolecall
from tests.checks.equipped import equipped_source
from tests.replies.messages import FIXED, misreading
from tests.replies.written import QUESTION

CALLS = "{% for call in m.tool_calls %}{% set f = call.function %}"
NESTING = """{% macro tags(value) %}
{%- if value is mapping %}
{%- for k, v in value.items() %}<|n|><{{ k }}>{{ tags(v) }}<|n|></{{ k }}>{% endfor %}
{%- elif value is string %}{{ value }}
{%- elif value is iterable %}{% for v in value %}<|n|><li>{{ tags(v) }}<|n|></li>{% endfor %}
{%- else %}{{ value | tojson }}{% endif %}{% endmacro %}"""


def template_with(reply, before="", asking="", after=""):
    return equipped_source(
        before + "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
        f"{reply}{{% else %}}{{{{ m.content }}}}{{% endif %}}<|im_end|>{{% endfor %}}{after}"
        f"{{% if add_generation_prompt %}}<|im_start|>assistant\n{asking}{{% endif %}}",
        in_bytes=True,
    )


SHAPES = {
    "nested tags": (
        "{{ m.content }}" + CALLS + "<|n|><use {{ f.name }}>{{ tags(f.arguments) }}<|n|></use>{% endfor %}",
        NESTING,
    ),
    "a name as the key": (
        "{{ m.content }}" + CALLS + '<|use|>{"{{ f.name }}": {{ f.arguments | tojson }}}<|used|>{% endfor %}',
    ),
    "a recipient for each part": (
        "{% if m.content %}@@all\n{{ m.content }}{% endif %}"
        + CALLS
        + "@@{{ f.name }}\n{{ f.arguments | tojson }}{% endfor %}",
        "",
        "@@",
    ),
    "blocks that stand even when empty": (
        "<|on|>muse<|:|>{{ m.reasoning_content }}<|off|>muse<|:|><|on|>say<|:|>{{ m.content }}<|off|>say<|:|>"
        + CALLS
        + "<|on|>use {{ f.name }}<|:|>{{ f.arguments | tojson }}<|off|>use<|:|>{% endfor %}",
        "",
        "<|on|>muse<|:|>",
    ),
    "reasoning that must be given": (
        "{% if m.reasoning_content is undefined %}{{ raise_exception('No reasoning.') }}{% endif %}"
        "<think>{{ m.reasoning_content }}</think>{{ m.content }}",
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_is_derived_and_read_back(name):
    template = template_with(*SHAPES[name])
    form = template.reply_format
    assert not form.unsupported
    assert bool(form.calls) == ("tool_calls" in template.source)
    assert bool(form.reasoning) == ("reasoning_content" in template.source)
    assert [wrong for message in FIXED.values() if (wrong := misreading(template, message))] == []


def test_a_word_that_opens_text_is_not_found_in_a_tools_name():
    template = template_with(*SHAPES["a recipient for each part"])
    assert template.parse("allot\n{}<|im_end|>").message["tool_calls"][0]["function"]["name"] == "allot"


def test_reasoning_that_only_the_prompt_opens():
    reply = "{% if m.reasoning_content %}{{ m.reasoning_content }}\n[ANSWER]\n{% endif %}{{ m.content }}"
    message = template_with(reply, asking="My steps:\n").parse("Hm.\n[ANSWER]\nYes.").message
    assert (message["reasoning_content"], message["content"]) == ("Hm.", "Yes.")


def test_a_reminder_after_every_conversation_is_no_part_of_a_reply():
    template = template_with("{{ m.content }}", after="<|im_start|>system\nBe brief, and be kind.<|im_end|>")
    prompt = template.encode([QUESTION], add_generation_prompt=True)
    assert template.reply_format.opened == ""
    assert template.parse("Yes.<|im_end|>", prompt).message["content"] == "Yes."


@pytest.mark.parametrize(
    ("reply", "part"),
    [
        ("{{ m.reasoning_content }} {{ m.content }}", "reasoning"),
        ("{{ m.content }}" + CALLS + "<|use|>{{ f.name }}{% endfor %}", "calls"),
        (
            CALLS + "<|use|>{{ f.name }}({% for k, v in f.arguments.items() %}{{ k }}={{ v | tojson }}"
            "{% endfor %}){% endfor %}{{ m.content }}",
            "numbers and booleans",
        ),
    ],
)
def test_what_cannot_be_read_back_is_unsupported(reply, part):
    assert part in template_with(reply).reply_format.unsupported


def test_arguments_that_only_punctuation_parts_are_a_finding():
    pairs = (
        "{% for k, v in f.arguments.items() %}{{ k }}: {{ v if v is string else v | tojson }}\n{% endfor %}"
    )
    template = template_with(
        "{{ m.content }}" + CALLS + f"<|use|>{{{{ f.name }}}}\n{pairs}<|used|>{{% endfor %}}"
    )
    assert ("reply-unreadable", "arguments") in [each.key for each in rolecall.check(template).warnings]
