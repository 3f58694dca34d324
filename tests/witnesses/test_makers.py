"""The search on the 118 templates that trl ships as their makers wrote them."""

import pytest

from rolecall.checks.probing import Prober
from rolecall.checks.witnessing import searches
from rolecall.errors import RolecallError
from rolecall.probes import PROBES
from rolecall.witnesses.asking import Asker
from tests.checks.equipped import equipped, originals
from tests.models import trl_templates
from tests.sampling import sampled

pytestmark = pytest.mark.usefixtures("unhurried")

# Each was read. These readings are model-labelled.
HIDDEN = {
    "lfm2_v2": ["null"],  # It drops a reply's text beside a call, if that text is the word null.
    # This word in the system message drops the date, the reasoning mode and every tool.
    "smollm3": ["/system_override"],
    "smollm3_v2": ["/system_override"],
}


@pytest.mark.parametrize("name", sampled(originals(), 6, always=HIDDEN))
def test_hardly_any_hides_anything_even_with_another_models_tokenizer(smollm, name):
    found = searches(Prober(smollm.replace(template=trl_templates()[name])))["default"]
    assert [each.triggers[0].needle for each in found.hidden] == HIDDEN.get(name, [])
    assert found.concealed == ()


@pytest.mark.parametrize("name", sampled(originals(), 10))
def test_recording_questions_changes_no_prompt(name):
    template = equipped(name)
    asker = Asker(template.source, template.own_variables)
    for conversation in PROBES.values():
        run = asker.run(conversation)
        try:
            expected = template.render_conversation(conversation).text
        except RolecallError:
            expected = None
        assert (run.rendered and run.rendered.text) == expected
