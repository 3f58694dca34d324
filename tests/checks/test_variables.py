import pytest

from rolecall.checks.variables import settings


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
