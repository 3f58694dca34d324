"""Random edits: whenever one is proved to leave the same program, fuzzed conversations agree."""

import dataclasses
import random
import re
from collections import Counter
from itertools import groupby

import pytest

from rolecall import Conversation, RolecallError
from rolecall.comparison.sameness import is_same_program
from rolecall.probes import NOW, ORDINARY
from rolecall.render import engine
from rolecall.render.render_limits import Options
from tests.comparison import random_edits
from tests.comparison.random_edits import CAREFUL, CARELESS, edited, respaced
from tests.conformance import generated
from tests.conformance.test_compiler import ADDRESS
from tests.conformance.test_same_text import theirs
from tests.models import trl_templates
from tests.sampling import sampled

SHARES = 16
ENDINGS = ["{{ p }}{{ q }}{{ r }}", "{{ p }}", "{{ '<' + p + '>' }}"]
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
MARKED = Options(generation_marks=("⟦", "⟧"))


def outcome(source, conversation):
    """The text with its generation blocks and who wrote each part of it, or the kind of failure."""
    try:
        text, ends, origins = engine.render(source, conversation, TOKENS, ("user", "assistant"), MARKED)
    except RolecallError as error:
        return type(error)
    spans = zip([0, *ends], ends, origins, strict=False)
    runs = groupby((span for span in spans if span[0] < span[1]), lambda span: span[2]._replace(line=None))
    return [(who, ADDRESS.sub("", "".join(text[start:end] for start, end, _ in run))) for who, run in runs]


def fuzzed(names, chance):
    """A probe with odd values in its messages, and in some variables of these names."""
    probe = chance.choice(list(ORDINARY.values()))
    messages = [dict(message) for message in probe.messages]
    if chance.random() < 0.4:
        chance.choice(messages)[chance.choice(["content", "tool_calls", "items"])] = generated.data(chance, 1)
    variables = {name: generated.data(chance, 1) for name in names if chance.random() < 0.3}
    is_continued = chance.random() < 0.1
    return dataclasses.replace(
        probe,
        messages=messages,
        variables=variables,
        continue_final_message=is_continued,
        add_generation_prompt=probe.add_generation_prompt and not is_continued,
    )


def proved_and_checked(source, edits, conversations):
    proved = [each for each in edits if is_same_program(source, each)]
    for conversation in conversations if proved else ():
        expected = outcome(source, conversation)
        for each in proved:
            assert outcome(each, conversation) == expected, (source, each, conversation)
    return proved


@pytest.mark.parametrize("share", sampled(range(SHARES), 1))
def test_proved_edits_of_real_templates_agree(share):
    sources, counts = list(trl_templates().values())[share::SHARES], Counter()
    for source in sources:
        chance = random.Random(source)
        edits = {
            edited(source, chance, chance.choices(CAREFUL, k=4)): "careful",
            edited(source, chance, [chance.choice(CARELESS)]): "careless",
            respaced(source, chance): "respaced",
        }
        names = [*random_edits.names_in(source), "name0", "name1", "name2"]
        conversations = [fuzzed(names, chance) for _ in range(8)]
        counts.update(edits[each] for each in proved_and_checked(source, edits, conversations))
        counts["rendered"] += sum(isinstance(outcome(source, each), list) for each in conversations)
    assert counts["careful"] >= len(sources) / 3
    assert counts["careless"] < len(sources) * 2 / 3
    assert counts["rendered"] > len(sources) * 4


@pytest.mark.parametrize("seed", sampled(range(3), 1))
def test_proved_edits_of_tangled_scopes_agree_here_and_in_stock_jinja(seed):
    chance, count = random.Random(seed), 0
    given = [
        {"x": x, "y": y, **dict.fromkeys(names, value)}
        for x, y in (([], "y"), (["1", "2"], ""), ([], ""))
        for names, value in (("", ""), ("pqr", "given"), ("q", {"p": "field", "name0": "other"}))
    ]
    conversations = [
        Conversation([{"role": "user", "content": "Hi"}], variables=each, now=NOW) for each in given
    ]
    for _ in range(90):
        source = random_edits.scoped(chance, chance.choice([1, 1, 2])) + chance.choice(ENDINGS)
        edits = [
            *(re.sub(rf"\b{name}\b", "name0", source) for name in "pqr"),
            source.replace(" + '>' }}", " }}>"),
            source.replace(" + ", " ~ "),
            edited(source, chance, [chance.choice(CAREFUL + CARELESS)]),
        ]
        proved = proved_and_checked(source, [each for each in edits if each != source], conversations)
        count += len(proved)
        variables = {"messages": conversations[0].messages, **chance.choice(given)}
        assert len({theirs(each, variables) for each in [source, *proved[:1]]}) == 1, (source, proved)
    assert count > 60
