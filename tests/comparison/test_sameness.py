"""Pairs that are proved to be one program, and pairs that look as if they were."""

import pytest

from rolecall.comparison.sameness import is_same_program
from rolecall.render.syntax import parses, tree_of


def loop(body, name="m"):
    return "{% for " + name + " in messages %}" + body + "{% endfor %}"


def both(source, old, new):
    assert old in source
    return source, source.replace(old, new)


COUNTER = "{% set ns = namespace(seen=0) %}" + loop("{% set ns.seen = ns.seen + 1 %}") + "{{ ns['seen'] }}"
GREET = "{% macro greet(who, end='!') %}{{ who }}{{ end }}{% endmacro %}"
CHANGING = "{% set ns = namespace(n=0) %}{% macro f() %}{% set ns.n = 1 %}{% endmacro %}"

PROVED = {
    "layout": (loop("{{ m.role }}"), "{%- for m in messages %}\n    {{- m.role -}}\n  {% endfor %}\n"),
    "comment": ("ab", "a{# note #}b"),
    "quotes and brackets": ("{{ x == 'a' }}", '{{ ((x) == ("a")) }}'),
    "constant text": ("{{ 'a' + 'b' }}{{ 'c' ~ 'd' }}{{ '' }}", "abcd"),
    "raw": ("{% raw %}{{{% endraw %}", "{{ '{{' }}"),
    "join": ("{{ 'a' ~ x ~ 'b' ~ y }}", "a{{ x }}b{{ y }}"),
    "sum in two tags": ("{{ 'a' + x + 'b' + y.strip() }}", "{{ 'a' + x }}{{ 'b' + y.strip() }}"),
    "end of a sum": ("{{ 'a' + x + 'b' }}", "{{ 'a' + x }}b"),
    "sum of sure text": ("{{ 'a' + x|tojson }}", "a{{ x|tojson }}"),
    "constants beside Markup": ("{{ x|safe + '<' + '>' }}", "{{ x|safe + '<>' }}"),
    "loop variable": (loop("{{ m.role }}"), loop("{{ turn.role }}", "turn")),
    "one loop of two": (loop("{{ m }}") * 2, loop("{{ m }}") + loop("{{ n }}", "n")),
    "loop with a filter": both("{% for q in xs if q.a %}{{ q }}{% else %}-{% endfor %}", "q", "z"),
    "local": both("{% set q = x %}" + loop("{{ q }}{% set q = m %}{{ q }}"), "q", "z"),
    "set on both branches": both(
        "{% if x %}{% set q = 1 %}{% else %}{% set q = 2 %}{% endif %}{{ q }}", "q", "z"
    ),
    "read on its own branch": both("{% if x %}{% set q = 1 %}{{ q }}{% endif %}", "q", "z"),
    "parameter that hides a free name": tuple(
        "{% macro f(NAME) %}{{ NAME }}{% endmacro %}{{ f(tools) }}".replace("NAME", name)
        for name in ("tools", "t")
    ),
    "macro": both(GREET + "{{ greet(x) }}", "greet", "hail"),
    "keyword argument": both(GREET + "{{ greet(who=x) }}", "who", "name"),
    "with and set block": both(
        "{% with q = 1 %}{% set qq %}{{ q }}{% endset %}{{ qq }}{% endwith %}", "q", "z"
    ),
    "namespace": both(COUNTER, "ns", "state"),
    "namespace field": both(COUNTER, "seen", "total"),
    "elif": (
        "{% if x %}a{% elif y %}b{% else %}c{% endif %}",
        "{% if x %}a{% else %}{% if y %}b{% else %}c{% endif %}{% endif %}",
    ),
    "not equal": ("{{ not x == y }}", "{{ x != y }}"),
    "not in": ("{{ not x in y }}", "{{ x not in y }}"),
    "is not": ("{{ not x is defined }}{{ x is not none }}", "{{ x is undefined }}{{ not (x is none) }}"),
    "swapped branches": ("{% if not x %}a{% else %}b{% endif %}", "{% if x %}b{% else %}a{% endif %}"),
    "neither": ("{% if not (x or y) %}a{% endif %}", "{% if not x and not y %}a{% endif %}"),
    "inline if": ("{{ 'a' if x != 1 }}", "{% if x != 1 %}a{% endif %}"),
    "aliases": ("{{ x|d('')|e|count }}", "{{ x|default('')|escape|length }}"),
    "field": ("{{ x.role }}", "{{ x['role'] }}"),
    "in a generation block": both("{% generation %}{{ 'a' }}{% endgeneration %}", "{{ 'a' }}", "a"),
    "the very same text": ("{% autoescape true %}{{ x }}{% endautoescape %}",) * 2,
}

UNPROVED = {
    "a space": ("{{ x }} {{ y }}", "{{ x }} {{- y }}"),
    "plus for tilde": ("{{ 'a' + x }}", "{{ 'a' ~ x }}"),
    "plus nothing": ("{{ x + '' }}", "{{ x }}"),
    "sum of unknowns": ("{{ x + y }}", "{{ '' + x + y }}"),
    "join nothing": ("{{ (x ~ '') is string }}", "{{ x is string }}"),
    "refusal after a bad operand": (
        "{{ 'a' + x + raise_exception('no') }}",
        "{{ 'a' + x }}{{ '' + raise_exception('no') }}",
    ),
    "Markup": ("{{ x|safe + '<' }}", "{{ x|safe + '' }}<"),
    "Markup by name": tuple(
        "{% set y = [x]|map('sa' ~ 'fe')|first %}" + end for end in ("{{ y + '<' }}", "{{ y + '' }}<")
    ),
    "autoescape": both("{% autoescape true %}{{ '<' }}{% endautoescape %}", "{{ '<' }}", "<"),
    "a number has no author": ("{{ 1 }}", "1"),
    "one and true": ("{{ 1 }}", "{{ true }}"),
    "one and a float": ("{{ [1] }}", "{{ [1.0] }}"),
    "slice of a constant": ("{{ 1[1:] }}{{ x }}", "{{ 1[1:] ~ x }}"),
    "value that changes": (CHANGING + "{{ (ns ~ f()) ~ '' }}", CHANGING + "{{ ns }}{{ f() }}"),
    "value that changes in an arm": (
        CHANGING + "{{ ns ~ f() if x }}",
        CHANGING + "{% if x %}{{ ns ~ f() }}{% endif %}",
    ),
    "free variable": ("{{ x }}", "{{ y }}"),
    "read before it is set": both("{{ q }}{% set q = 1 %}", "q", "z"),
    "set from itself": both("{% set q = q|default(1) %}{{ q }}", "q", "z"),
    "set on one branch": both("{% if x %}{% set q = 1 %}{% endif %}{{ q }}", "q", "z"),
    "set on two branches of three": both(
        "{% if x %}{% set q = 1 %}{% elif y %}{% set q = 2 %}{% endif %}{{ q }}", "q", "z"
    ),
    "set in a loop": both(loop("{% set q = 1 %}") + "{{ q }}", "q", "z"),
    "set in a generation block": both("{% generation %}{% set q = 1 %}{% endgeneration %}{{ q }}", "q", "z"),
    "set later, which hides the caller's": both(loop("{{ x }}") + "{% set q = 1 %}", "q", "x"),
    "loop variable in else": both("{% for q in xs %}{% else %}{{ q }}{% endfor %}", "q", "z"),
    "captured": both(loop("{{ q }}{{ x }}", "q"), "q", "x"),
    "two made one": both("{% set p = 1 %}{% set q = 2 %}{{ p }}", "q", "p"),
    "one name to Python": both("{% set fi = 1 %}{% set q = 2 %}{{ fi }}", "q", "ﬁ"),
    "special name": both("{% macro f() %}{{ varargs }}{% endmacro %}{{ f(1) }}", "varargs", "rest"),
    "keyword left behind": (
        GREET + "{{ greet(who=x) }}",
        GREET.replace("who", "name") + "{{ greet(who=x) }}",
    ),
    "keywords from input": both(GREET + "{{ greet(**x) }}", "who", "name"),
    "keyword in kwargs": both("{% macro f(q) %}{{ kwargs }}{% endmacro %}{{ f(1, q=2) }}", "q", "z"),
    "keyword of a global": both("{{ dict(q=1) }}{% macro dict(q) %}{% endmacro %}", "q", "z"),
    "keyword from caller": both(
        "{% macro f() %}{{ caller(q=1) }}{% endmacro %}{% call(q) f() %}{{ q }}{% endcall %}",
        "(q) f() %}{{ q",
        "(z) f() %}{{ z",
    ),
    "printed macro": both(GREET + "{{ greet }}", "greet", "hail"),
    "printed parameters": both(GREET + "{{ greet.arguments }}", "who", "name"),
    "printed namespace": both(COUNTER + "{{ ns }}", "seen", "total"),
    "field chosen by input": both(COUNTER + "{{ ns[x] }}", "seen", "total"),
    "namespace from input": both("{% set ns = namespace(x) %}{{ ns.q }}", "q", "z"),
    "namespace that may be the caller's": both(
        "{% if x %}{% set ns = namespace(q=1) %}{% endif %}{{ ns.q }}", "q", "z"
    ),
    "another `namespace`": both(
        "{% set namespace = dict %}{% set ns = namespace(q=1) %}{{ ns.q }}", "q", "items"
    ),
    "field that no namespace may hold": both("{% set ns = namespace(q=1) %}", "q", "_q"),
    "keyword that Jinja takes": both("{% macro f(q) %}{{ q }}{% endmacro %}{{ f(q=1) }}", "q", "_loop_vars"),
    "method or item": ("{{ x.items }}", "{{ x['items'] }}"),
    "branches not swapped": ("{% if not x %}a{% else %}b{% endif %}", "{% if x %}a{% else %}b{% endif %}"),
    "not less": ("{{ not x < y }}", "{{ x >= y }}"),
    "chained comparison": ("{{ not x == y == z }}", "{{ x != y != z }}"),
    "twice not": ("{{ not not x }}", "{{ x }}"),
    "value of or": ("{{ x or y }}", "{{ not (not x and not y) }}"),
    "and for or": ("{% if not (x or y) %}a{% endif %}", "{% if not x or not y %}a{% endif %}"),
    "missing else": ("{{ (x if y) is defined }}", "{{ (x if y else '') is defined }}"),
    "generation added": ("a", "{% generation %}a{% endgeneration %}"),
    "generation moved": ("a{% generation %}b{% endgeneration %}", "{% generation %}ab{% endgeneration %}"),
    "generation in a comment": ("a", "a{# {% generation %} #}"),
    "field that cannot be continued": ("{{ x.content }}", "{{ x['con' ~ 'tent'] }}"),
    "own field that cannot be continued": ("{{ x.draft }}", "{{ x['dr' ~ 'aft'] }}"),
    "comment that lets it be continued": ("{{ messages }}", "{{ messages }}{# content #}"),
    "comment that vLLM reads": ("a", "a{# 'developer' #}"),
    "comment that llama.cpp reads": ("a", "a{# <|channel|> #}"),
    "does not compile": ("{{ x|nope if y }}{{ z|nope }}", "{{ x|nope if y }}{{ (z|nope) }}"),
}


@pytest.mark.parametrize("name", PROVED)
def test_a_refactoring_is_proved(name):
    a, b = PROVED[name]
    assert is_same_program(a, b)
    assert is_same_program(b, a)


@pytest.mark.parametrize("name", UNPROVED)
def test_a_near_miss_is_not_proved(name):
    a, b = UNPROVED[name]
    assert parses(a)
    assert parses(b)
    assert not is_same_program(a, b)
    assert not is_same_program(b, a)


@pytest.mark.parametrize(
    "source",
    [
        "{% if %}",
        "{% break %}",
        "{{ " + "(" * 5000 + "x" + ")" * 5000 + " }}",
        "{{ x" + " + x" * 5000 + " }}",
        "{% if x %}" * 200 + "{% endif %}" * 200,
        "{% if x %}" + "{% elif x %}" * 5000 + "{% endif %}",
        "{{ " + "9" * 5000 + " }}",
        "".join(f"{{% if x %}}{{% set name{n} = 1 %}}{{% endif %}}" for n in range(1000)),
        "{% include 'other' %}",
        "{% set x | replace(y, z) %}{% endset %}",
    ],
    ids=lambda source: source[:20],
)
def test_a_source_that_is_broken_or_too_large_has_no_proof(source):
    assert not is_same_program(source, source + "{# #}")


def test_big_constants_are_not_worked_out():
    assert is_same_program(
        "{{ 'a' * 10 ** 12 ~ 9 ** (9 ** 99) }}", "{{ 'a' * 10 ** 12 }}{{ 9 ** (9 ** 99) }}"
    )


def test_the_shared_trees_stay_as_they_were():
    for a, b in PROVED.values():
        before = repr(tree_of(a))
        is_same_program(a, b)
        assert repr(tree_of(a)) == before
