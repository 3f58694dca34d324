import pytest

import rolecall
from tests.comparison.editing import ONE_LINE, edited, line_of, qwen3

pytestmark = pytest.mark.usefixtures("unhurried")

# True of a message whose code is 123, which no search for witnesses works out.
RARE = f"(m.code | default(0) | int) ** 3 % 100003 == {123**3 % 100003}"
SOURCE = ONE_LINE.replace("m.role == 'critic'", RARE).replace("m.secret", f"({RARE})")


@pytest.fixture
def one_line(smollm):
    return smollm.replace(template=SOURCE)


def unreached(a, b, cases=()):
    comparison = rolecall.diff(a, b, cases)
    assert not comparison.changed
    assert comparison.differs == bool(comparison.unreached) == ("not tried" in comparison.summary)
    return [(each.side, each.line) for each in comparison.unreached]


def test_a_rewording_that_probes_reach_lists_no_line():
    assert unreached(qwen3(), edited(qwen3(), ("{{- content }}", "{{- [content][0] }}"))) == []


def test_witnesses_reach_what_the_probes_do_not(smollm):
    before = smollm.replace(template=ONE_LINE)
    assert unreached(before, edited(before, ("'Psst.'", "['Psst.'][0]"))) == []
    assert rolecall.diff(before, edited(before, ("Psst.", "Shh."))).changed[0].startswith("witness")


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
        (("if ((m.code", "if ((m.hidden"), "after"),
        (("{% if (m.code", "{% if (m.hidden"), "after"),
        (("{{ 'Hmm.' }}", ""), "before"),
        (("{{ m.content }}", "{{ m.content }}{{ (" + RARE + ") and m.b or '' }}"), "after"),
    ],
)
def test_an_unreached_part_of_a_one_line_template_counts(one_line, edit, side):
    after = edited(one_line, edit).replace(roles=one_line.roles)
    assert unreached(one_line, after) == [(side, 1)]


def test_an_unreached_part_that_did_not_change_does_not_count(one_line):
    assert unreached(one_line, edited(one_line, ("m.content", "[m.content][0]"))) == []


def test_moving_a_statement_between_unreached_branches_counts(smollm):
    before = smollm.replace(template=SOURCE.replace("{{ 'Hmm.' }}", "{% if m.a %}A{% endif %}B"))
    assert unreached(before, edited(before, ("A{% endif %}B", "AB{% endif %}")))


def test_text_that_only_failing_probes_write_is_unreached(smollm):
    before = smollm.replace(
        template=ONE_LINE + "{% if tools %}\nOld\n{{ raise_exception('No.') }}{% endif %}"
    )
    assert unreached(before, edited(before, ("Old", "New"))) == [("after", 2)]
    assert unreached(before, edited(before, ("No.", "No tools."))) == []


def test_a_case_reaches_what_the_probes_do_not(one_line):
    case = rolecall.Case("review", rolecall.Conversation([{"role": "user", "content": "Dull.", "code": 123}]))
    reworded = edited(one_line, ("'Hmm.'", "['Hmm.'][0]"))
    assert (unreached(one_line, reworded), unreached(one_line, reworded, [case])) == ([("after", 1)], [])
    assert rolecall.diff(one_line, edited(one_line, ("Hmm.", "Well.")), [case]).changed == ("case review",)


def test_a_named_source_is_compared_with_the_default_that_it_replaces(one_line):
    after = one_line.replace(template={"default": SOURCE, "tool_use": SOURCE.replace("Hmm.", "Well.")})
    assert [each.source for each in rolecall.diff(one_line, after).unreached] == ["tool_use"]
