"""The render that is followed, and the line of an unclosed block."""

import pickle

import pytest

from rolecall import Conversation, TemplateError
from rolecall.probes import PROBES
from rolecall.render import engine
from rolecall.render.following import follow, values_in_pass
from tests.models import trl_names, trl_templates
from tests.sampling import sampled

ROLES = ("system", "user", "assistant", "tool")
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
SOURCE = """{% macro turn(m) %}
  {{- m['content'] | upper }}
{% endmacro %}
{% for m in messages %}
  {% if m.role == 'system' %}
    never
  {% elif loop.last %}
    {% break %}
  {% endif %}
  {% set said = turn(m) %}
  {{- '<' + said }}
{% endfor %}"""
CHAT = Conversation([{"role": "user", "content": each} for each in ("one", "two", "three")])


@pytest.mark.parametrize("name", sampled(trl_names(), 6, always=["gptoss"]))
def test_following_changes_neither_the_text_nor_its_input(name):
    source = trl_templates()[name]
    for conversation in PROBES.values():
        try:
            usual = engine.render(source, conversation, TOKENS, ROLES)
        except TemplateError:
            continue
        followed = follow(source, conversation, TOKENS, ROLES, watched=source.count("\n") // 2).rendered
        assert followed.text == usual.text
        assert {each.path for each in followed.origins} == {each.path for each in usual.origins}


def test_each_lines_runs_and_the_line_that_wrote_input():
    followed = follow(SOURCE, CHAT, {}, ROLES)
    assert [followed.runs.get(line) for line in (1, 2, 4, 5, 6, 7, 8, 10, 11)] == [2, 2, 1, 3, 0, 3, 1, 2, 2]
    inputs = [
        writing for writing, by in zip(followed.writings, followed.rendered.origins, strict=True) if by.path
    ]
    assert ([each.line for each in inputs], len({each.rounds for each in inputs})) == ([2, 2], 2)


def test_values_are_those_of_the_pass_that_wrote_a_character():
    def seen(line, word):
        followed = pickle.loads(pickle.dumps(follow(SOURCE, CHAT, {}, ROLES, line)))
        at = followed.rendered.text.index(word)
        writing = followed.writings[sum(end <= at for end in followed.rendered.ends)]
        return {each.name: each.shown for each in values_in_pass(followed.values, writing)}

    assert seen(2, "TWO")["m.content"] == "'two'"
    assert seen(10, "ONE")["said ="] == "'ONE\\n'"
    assert seen(7, "TWO") == {"loop.last": "False", "if": "False"}
    assert seen(6, "TWO") == {}


@pytest.mark.parametrize(
    ("source", "line", "name"),
    [
        ("a\n{% for m in messages %}\n{{ m }}\n\n", 2, "for"),
        ("{% for m in messages %}\n{% if m %}\nx\n{% endfor %}", 2, "if"),
        ("{% if a %}\n  {% if b %}\n    x\n{% endif %}\ny", 2, "if"),
        ("{% if a %}\n  {% if b %}\n    x\n  {% endif %}\ny", 1, "if"),
        ("{% set a = 1 %}\n{% set b %}\nx", 2, "set"),
    ],
)
def test_an_unclosed_block_is_named_where_it_opens(source, line, name):
    with pytest.raises(TemplateError, match=f"this {{% {name} %}} is not closed") as raised:
        engine.check_syntax(source)
    assert raised.value.line == line
