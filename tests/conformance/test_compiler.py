"""The compiler against stock Jinja, and the plain render against the traced one, on generated templates."""

import copy
import random
import re

import pytest

from rolecall import Conversation, LimitError, RolecallError
from tests.conformance import generated
from tests.conformance.test_same_text import ours, theirs
from tests.sampling import sampled

ADDRESS = re.compile(" at 0x[0-9a-f]+", re.IGNORECASE)


def outcome(work):
    try:
        return work()
    except RolecallError as error:
        return type(error), ADDRESS.sub("", str(error))


def told(encoding):
    return encoding.ids, encoding.neutralized, encoding.tokens


def compare(smollm, chance):
    """Returns whether the template worked."""
    source, given = generated.source(chance), generated.conversation(chance)
    template, expected = smollm.replace(template=source), theirs(source, given)
    conversation = Conversation(given["messages"], given["tools"], variables={"odd": given["odd"]})
    before = copy.deepcopy(conversation)
    traced = outcome(lambda: template.render_conversation(conversation).text)
    if ADDRESS.search(expected or "") or traced[:1] == (LimitError,):  # Stock Jinja has no limits.
        return False
    assert (traced if isinstance(traced, str) else None) == expected, (source, given)
    assert outcome(lambda: template.render(**given)) == traced, (source, given)
    assert ours(template, {key: generated.disguised(chance, item) for key, item in given.items()}) == expected
    exact = outcome(lambda: told(template.encode_conversation(conversation, offsets=True)))
    assert outcome(lambda: told(template.encode_conversation(conversation))) == exact, (source, given)
    assert conversation == before
    return expected is not None


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("seed", sampled(range(40), 2))
def test_generated_templates_give_the_same_text_failures_and_protection(smollm, seed):
    worked = sum(compare(smollm, random.Random(f"{seed} {number}")) for number in range(150))
    assert 75 < worked < 145


def test_a_namespace_is_written_as_a_later_macro_leaves_it(smollm):
    source = "{% set ns = namespace(a=1) %}{% macro f() %}{% set ns.a = 2 %}{% endmacro %}{{ ns ~ f() }}"
    given = {"messages": [{"role": "user", "content": "Hi"}]}
    assert smollm.replace(template=source).render(**given) == theirs(source, given) == "<Namespace {'a': 2}>"
