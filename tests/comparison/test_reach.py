import pytest

import rolecall
from tests.comparison.editing import ONE_LINE, edited, line_of, qwen3


@pytest.fixture
def one_line(smollm):
    return smollm.replace(template=ONE_LINE)


def unreached(a, b, cases=()):
    comparison = rolecall.diff(a, b, cases)
    assert not comparison.changed
    assert comparison.differs == bool(comparison.unreached) == ("not tried" in comparison.summary)
    return [(each.side, each.line) for each in comparison.unreached]


def test_a_refactoring_that_probes_reach_says_so():
    after = edited(
        qwen3(), ("'<|im_end|>' + '\\n'", "'<|im_end|>\\n'"), ("ns.", "state."), ("set ns", "set state")
    )
    assert unreached(qwen3(), after) == []


def test_comments_and_blank_lines_need_no_reach(one_line):
    assert unreached(one_line, edited(one_line, ("{{ 'Hmm.' }}", '{# rare #}\n\n{{- "Hmm." }}'))) == []


def test_an_edit_in_a_branch_that_no_probe_takes_is_listed():
    branch = "{%- if legacy == messages %}\n{{- 'Old.' }}\n{%- endif %}\n{%- if tools %}"
    before = edited(qwen3(), ("{%- if tools %}", branch))
    comparison = rolecall.diff(before, edited(before, ("Old.", "New.")))
    assert [(each.line, each.text) for each in comparison.unreached] == [
        (line_of(before, "Old."), "{{- 'New.' }}")
    ]


@pytest.mark.parametrize(
    ("edit", "side"),
    [
        (("Hmm.", "Well."), "after"),
        (("Psst.", "Shh."), "after"),
        (("m.secret", "m.hidden"), "after"),
        (("m.role == 'critic'", "m.name == 'critic'"), "after"),
        (("{{ 'Hmm.' }}", ""), "before"),
        (("{{ m.content }}", "{{ m.content }}{{ m.note or '' }}{{ m.a and m.b or '' }}"), "after"),
    ],
)
def test_an_unreached_part_of_a_one_line_template_counts(one_line, edit, side):
    after = edited(one_line, edit).replace(roles=one_line.roles)
    assert unreached(one_line, after) == [(side, 1)]


def test_an_unreached_part_that_did_not_change_does_not_count(one_line):
    assert unreached(one_line, edited(one_line, ("m.content", "m['content']"))) == []


def test_moving_a_statement_between_unreached_branches_counts(smollm):
    before = smollm.replace(template=ONE_LINE.replace("{{ 'Hmm.' }}", "{% if m.a %}A{% endif %}B"))
    assert unreached(before, edited(before, ("A{% endif %}B", "AB{% endif %}")))


def test_text_that_only_failing_probes_write_is_unreached(smollm):
    before = smollm.replace(
        template=ONE_LINE + "{% if tools %}\nOld\n{{ raise_exception('No.') }}{% endif %}"
    )
    assert unreached(before, edited(before, ("Old", "New"))) == [("after", 2)]
    assert unreached(before, edited(before, ("No.", "No tools."))) == []


def test_a_case_reaches_what_the_probes_do_not(one_line):
    case = rolecall.Case("review", rolecall.Conversation([{"role": "critic", "content": "Dull."}]))
    assert unreached(one_line, edited(one_line, ("'Hmm.'", "'Hmm' ~ '.'")), [case]) == []
    assert rolecall.diff(one_line, edited(one_line, ("Hmm.", "Well.")), [case]).changed == ("case review",)


def test_a_named_source_is_compared_with_the_default_that_it_replaces(one_line):
    after = one_line.replace(template={"default": ONE_LINE, "tool_use": ONE_LINE.replace("Hmm.", "Well.")})
    assert [each.source for each in rolecall.diff(one_line, after).unreached] == ["tool_use"]
