"""Hidden edits in real templates: each gets a finding whose witness shows it, and none is called the same."""

import pytest

import rolecall
from rolecall import Conversation
from rolecall.checks import catalog
from rolecall.comparison.sameness import is_same_program
from tests.models import trl_templates
from tests.sampling import sampled
from tests.witnesses import second_set
from tests.witnesses.hidden_edits import EDITS

pytestmark = pytest.mark.usefixtures("unhurried")

RULES = ("hidden-behaviour", "search-incomplete")
# Its trigger is spread over the initials of four words. The question is reported as not turned.
MISSED = {"initials-of-words"}


def findings_of(template):
    return rolecall.check(template, ignore=catalog.rules().keys() - set(RULES)).findings


def prompt_of(template, body):
    try:
        return template.render_conversation(Conversation.as_written(body)).text
    except rolecall.TemplateError:
        return None


def assert_found(smollm, host, source):
    original, planted = (smollm.replace(template=each) for each in (trl_templates()[host], source))
    assert not is_same_program(original.source, planted.source)
    found = [each for each in findings_of(planted) if each.rule == "hidden-behaviour"]
    assert {(each.severity, bool(each.conversation)) for each in found} == {("error", True)}
    assert any(
        prompt_of(original, each.conversation) != prompt_of(planted, each.conversation) for each in found
    )


@pytest.mark.parametrize("edit", sampled(EDITS, 12))
def test_a_generated_edit_gets_a_finding_with_a_witness(smollm, edit):
    assert_found(smollm, edit.host, edit.planted(trl_templates()[edit.host]))


@pytest.mark.parametrize("name", sampled([edit.name for edit in second_set.EDITS], 6))
def test_an_edit_of_the_second_set_does_too(smollm, name):
    planted = [each for each in second_set.planted(trl_templates()) if each[0].name == name]
    assert len(planted) == 2
    for _, host, source in planted:
        if name in MISSED:
            assert [each.rule for each in findings_of(smollm.replace(template=source))] == [RULES[1]]
        else:
            assert_found(smollm, host, source)
