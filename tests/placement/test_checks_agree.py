"""A check finds fault with a case exactly if a dataset would leave out its row for a loss."""

import random

import pytest

from rolecall.checks.probing import Case, Prober
from rolecall.checks.rules.lost_input import input_altered, input_lost
from rolecall.checks.trial import Trial
from rolecall.conversation import Conversation
from rolecall.placement import first_losses, written_in
from rolecall.probes import PROBES
from tests.checks.equipped import equipped, originals
from tests.conformance.conversations import says
from tests.placement.test_account import ASK, AWKWARD, REPLY, calling, each_argument, writing
from tests.placement.test_markers import bodies
from tests.sampling import sampled

TOOLS = "{{ tools | tojson if tools }}"
NAMES = "{% for t in tools or [] %}{{ t.function.name }} {{ t.function.description }} {% endfor %}"
PARTS = "m.content if m.content is string else m.content | map(attribute='text') | join"
WHOLE = each_argument("{{ k }}={{ v }}")


def found_in(template, *conversations):
    trial = Trial(Prober(template), [Case(str(n), each) for n, each in enumerate(conversations)])
    return trial, [*input_lost.check(trial), *input_altered.check(trial)]


@pytest.mark.parametrize("name", sampled(originals(), 4))
def test_on_a_real_template(name):
    given = [body for body, _, _ in bodies(random.Random(name))][:5]
    given += [
        {"messages": [ASK, calling(AWKWARD), says("tool", {"left": 3}), REPLY]},
        {"messages": [ASK, says("assistant", "", refusal="No.")]},
    ]
    trial, found = found_in(equipped(name), *(Conversation(**body) for body in given))
    for outcome in trial.rendered:
        if outcome.probe.case:
            lost, _ = first_losses(outcome.probe.conversation, [written_in(outcome.rendered)])
            is_faulted = any(each.outcome is outcome and each.severity != "info" for each in found)
            assert is_faulted == bool(lost), (outcome.probe.name, lost)


def test_a_template_that_drops_numbers_from_calls_is_in_error_without_any_case(smollm):
    def errors(source):
        _, found = found_in(smollm.replace(template=TOOLS + source))
        return {each.message for each in found if each.severity == "error"}

    assert errors(each_argument("{{ k }}={{ v if v is not number }}")) - errors(WHOLE) >= {
        "The template leaves out the argument hours of tool call 1 of message 2."
    }


@pytest.mark.parametrize(
    ("source", "probe", "severity", "message"),
    [
        (WHOLE, "documents", "warning", "the documents."),
        (writing(PARTS), "image", "warning", "content part 1 (image) of message 1."),
        (NAMES + WHOLE, "tools", "info", "the field parameters.type of tool 1."),
    ],
)
def test_what_most_templates_lack_is_only_reported_for_a_case(smollm, source, probe, severity, message):
    _, found = found_in(smollm.replace(template=source), PROBES[probe])
    about = [each for each in found if each.message == f"The template leaves out {message}"]
    assert [(each.severity, each.outcome.probe.name) for each in about] == [(severity, "case 0")]
