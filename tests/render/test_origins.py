"""Each operation gives stock Jinja's text, and keeps who wrote each character."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers.utils.chat_template_utils import render_jinja_template

from rolecall import Conversation, RolecallError
from rolecall.errors import UnknownOriginError

# In these, the input is `x` and is written in capitals, and the template writes small letters.
TRACED = [
    "{{ 'a' + x + 'b' }}",
    "{{ 'a' ~ x ~ 'b' }}",
    "{{ ('a' + x) * 2 }}{{ 2 * x }}",
    "{{ 'a%sb' % x }}{{ 'a%sb%s' % (x, 'c') }}{{ 'a%(k)sb' % {'k': x} }}",
    "{{ 'a%sb' | format(x) }}",
    "{{ 'a{}b{k}'.format(x, k='c') }}{{ 'a{0[0]}'.format([x]) }}{{ 'a{k}'.format_map({'k': x}) }}",
    "{{ (x + '{}').format('a') }}{{ (x + '%s') % 'a' }}",
    "{{ 'a'.join([x, 'b', x]) }}{{ [x, 'b'] | join('c') }}{{ ['a', 'b'] | join(x) }}",
    "{{ [{'k': x}, {'k': 'a'}] | join('b', attribute='k') }}",
    "{{ ('ab' + x + 'cd')[1:-1] }}{{ ('ab' + x)[::-1] }}{{ ('ab' + x)[::2] }}{{ ('a' + x)[1] }}",
    "{{ ('a' + x + 'b').strip('ab') }}{{ (' a' + x + ' ') | trim }}{{ ('aa' + x).lstrip('a') }}",
    "{{ ('a' + x).removeprefix('a') }}{{ (x + 'b').removesuffix('b') }}{{ (x + 'bb').rstrip('b') }}",
    "{% for part in ('a,' + x + ',b').split(',') %}{{ part }}{% endfor %}",
    "{{ ('a ' + x + ' b').split() | join }}{{ ('a,' + x).rsplit(',', 1)[-1] }}",
    "{{ ('a\n' + x).splitlines() | join }}{{ ('a,' + x).partition(',') | join }}",
    "{{ ('a' + x).replace('B', 'c') }}{{ 'abc' | replace('b', x) }}{{ x.replace('', 'a') }}",
    "{{ ('a\n' + x + '\nb') | indent(2) }}",
    "{% macro m(v) %}a{{ v }}b{% endmacro %}{{ m(x) }}{{ m(m(x)) | trim }}",
    "{% macro m() %}a{{ caller() }}{% endmacro %}{% call m() %}b{{ x }}{% endcall %}",
    "{% set v %}a{{ x }}b{% endset %}{{ v }}{% filter trim %} a{{ x }}{% endfilter %}",
    "{% set n = namespace(v='a') %}{% for c in x %}{% set n.v = n.v + c + 'b' %}{% endfor %}{{ n.v }}",
    "{% generation %}a{{ x }}{% endgeneration %}",
    "{{ ('a' + x) | safe }}{{ ('a' + x) | e }}{{ ('a' | safe) + x }}{{ ('a' + x) | string }}",
    "{{ ('a' + x) | reverse }}{{ ('a' + x) | list | join }}{{ ('a' + x) | first }}{{ ('a' + x) | last }}",
    "{{ nothing | default('a') }}{{ x | default('a') }}{{ 'a' if false else x }}",
    "{% for key, value in {'a': x, x: 'b'} | items %}{{ key }}{{ value }}{% endfor %}",
    "{% autoescape true %}a{{ x }}{{ 'b' ~ x }}{% endautoescape %}",
]
# These need not be exact, but they must never pass input off as the template's.
BLENDED = [
    "{{ x | center(20) }}{{ x.ljust(9, 'a') }}{{ ('a' + x).zfill(9) }}",
    "{{ ['a', x] }}{{ {'a': x} | string }}{{ ['a', x] | tojson }}{{ {x: 'a'} | tojson(indent=2) }}",
    "{{ 'a%10s%r' % (x, x) }}{{ 'a{:>9}{!r}'.format(x, x) }}{{ 'a%.2s' % x }}",
    "{{ ('a' + x) | truncate(4, true, 'b', 0) }}{{ ('a ' + x) | wordwrap(2) }}{{ ('a' + x) | pprint }}",
    "{{ 'abc'.translate({97: x}) }}{{ ('a' + x).encode().decode() }}{{ 'a'.center(5, x[0]) }}",
    "{{ ('a' + x) | urlencode }}{{ ('a' + x) | striptags }}{{ 'a\nb' | indent(x) }}",
]


def rendered(template, source, x):
    return template.replace(template=source).render_conversation(
        Conversation([{"role": "user", "content": ""}], variables={"x": x})
    )


def stock(source, x):
    return render_jinja_template([[{"role": "user", "content": ""}]], chat_template=source, x=x)[0][0]


def kinds(result, wanted):
    return {
        result.origin_between(i, i + 1).kind for i, character in enumerate(result.text) if wanted(character)
    }


@pytest.mark.parametrize("source", TRACED)
def test_each_character_keeps_its_origin(smollm, source):
    result = rendered(smollm, source, "ABC")
    assert result.text == stock(source, "ABC")
    assert kinds(result, str.isupper) == {"input"}
    assert kinds(result, str.islower) <= {"template"}


@pytest.mark.parametrize("source", BLENDED)
def test_input_is_never_laundered(smollm, source):
    result = rendered(smollm, source, "XYZ")
    assert result.text == stock(source, "XYZ")
    assert "template" not in kinds(result, "XYZ".__contains__)


@given(st.sampled_from(TRACED + BLENDED), st.text(" \n\r\x0b,%{}<&'\\abBßİ\u2028", max_size=8) | st.text())
def test_origins_never_alter_the_text(smollm, source, x):
    try:
        expected = stock(source, x)
    except Exception:
        with pytest.raises(RolecallError):
            rendered(smollm, source, x)
    else:
        result = rendered(smollm, source, x)
        assert result.text == expected
        assert result.ends[-1:] in ([], [len(expected)])


def test_a_change_of_case_keeps_origins_when_the_length_changes(smollm):
    result = rendered(smollm, "{{ ('a' + x + 'b') | upper }}", "ßß")
    assert (result.text, result.ends) == ("ASSSSB", [1, 5, 6])


def test_tokens_name_their_line_or_path(smollm):
    source = "{{ bos_token }}\n{% for m in messages %}\n{{ m.content }}\n<|im_end|>{% endfor %}"
    tokens = smollm.replace(template=source).encode([{"role": "user", "content": "Hi"}]).tokens
    assert [(t.text, t.control, t.origin.line or t.origin.path) for t in tokens] == [
        ("<|im_start|>", True, 1),
        ("\n", False, 1),
        ("Hi", False, "messages[0].content"),
        ("\n", False, 3),
        ("<|im_end|>", True, 4),
    ]


@pytest.mark.parametrize(
    ("source", "lines"), [("{{ 'a\nb\n' }}", [1, 1, 2, 2]), ("{{ 'a\\nb\\n' }}\n\n", [1] * 4)]
)
def test_a_string_that_runs_over_lines_names_each(smollm, source, lines):
    tokens = smollm.replace(template=source).encode([{"content": ""}]).tokens
    assert [token.origin.line for token in tokens[:4]] == lines


def test_input_wins_in_a_mixed_token(smollm):
    (token,) = smollm.replace(template="Hel{{ messages[0].content }}").encode([{"content": "lo"}]).tokens
    assert (token.text, token.origin.path) == ("Hello", "messages[0].content")


def test_a_control_token_of_unknown_origin_is_an_error(smollm):
    template = smollm.replace(template="\n{{ '<|im_end|>'.encode().decode() }}")
    with pytest.raises(UnknownOriginError, match="origin is unknown"):
        template.encode([{"role": "user", "content": "Hi"}])
