"""A row that follows a plan gets the very draft that the sandbox gives it."""

import random
import subprocess
import sys
from datetime import datetime

import pytest

from rolecall.masks import Recipe
from rolecall.runs.drafting import jobs
from rolecall.runs.drafting.drafts import Controls
from rolecall.runs.rows.row import Row
from rolecall.template.control import STANDARD_ROLES
from tests.conformance.conversations import TOOLS, call, says
from tests.masks.twins import VARIABLES
from tests.models import trl_names, trl_templates
from tests.sampling import sampled

MARKERS = ["<|im_start|>", "<|im_end|>", "<EOS>", "<think>", "</think>", "<|eot_id|>"]
CONTROLS = Controls({text: id_ for id_, text in enumerate(MARKERS)}, {("assistant", t) for t in MARKERS[3:5]})
ODD = [
    "",
    " ",
    " a ",
    "\nb\n",
    "<",
    "<think>\nHm.\n</think>\n\nSo.",
    "</think>x",
    "<|im_end|>",
    "/no_think",
    "é🥶",
]
ODD += ["<tool_response>1</tool_response>", "\U000f0001", "\U00100000", 'a "b"', None]


def rows(count):
    chance = random.Random(0)

    def text():
        return chance.choice(ODD) if chance.random() < 0.12 else f"word {chance.randrange(10**6)}"

    def calling():
        arguments = {chance.choice(["city", "q"]): text(), "days": chance.randrange(9)}
        return says("assistant", chance.choice(["", text()]), tool_calls=[call("weather", arguments)])

    def turn(**more):
        return [says("user", text()), says("assistant", text(), **more)]

    forms = [
        lambda: {"messages": [says("system", text()), *turn(), *turn()]},
        lambda: {"messages": [*turn(reasoning_content=text()), *turn(reasoning=text())]},
        lambda: {"messages": [*turn(weight=chance.randrange(2)), says("user", text())]},
        lambda: {"messages": [turn()[0], calling(), says("tool", text()), turn()[1]], "tools": TOOLS},
    ]
    return [Row(number, chance.choice(forms)()) for number in range(count)]


def drafted(source, given, replies="all", plans=True):
    """The drafts, and how many rows followed a plan."""
    recipe = Recipe(source, VARIABLES, STANDARD_ROLES, ("<|im_end|>", "<EOS>"))
    job = jobs.Job({"default": recipe}, CONTROLS, replies, datetime(2031, 2, 3), {}, plans)
    return [jobs.draft(job, row) for row in given], jobs.plans_for(job, "default").used


@pytest.mark.parametrize("name", sampled(trl_names(), 12))
def test_plans_change_nothing_on_a_real_template(name):
    source, given = trl_templates()[name], rows(48)
    for replies in ("fewest", ("all", "last", "each")[len(name) % 3]):
        assert drafted(source, given, replies)[0] == drafted(source, given, replies, plans=False)[0]


@pytest.mark.parametrize("name", ["smollm2", "qwen3", "qwen3_training", "llama3_1", "gemma3", "gptoss"])
def test_rows_of_one_form_follow_the_first_ones_plan(name):
    given = [Row(n, {"messages": [says("user", f"Q{n}"), says("assistant", f"A{n}")] * 2}) for n in range(9)]
    assert drafted(trl_templates()[name], given, "fewest")[1] == 8


@pytest.mark.parametrize(
    "expression",
    [
        "c in 'a b'",
        "c in ['a', 'b']",
        "c in {'a': 1}",
        "c|int",
        "c|length > 1",
        "c|length",
        "c[0]",
        "c[1:]",
        "c > 'a'",
        "c.isdigit()",
        "c is lower",
        "(c ~ 'x').startswith('a')",
        "(' ' + c + ' ')|trim",
        "[c, 'b']|sort|first",
        "[c, 'A']|unique|list|length",
        "c|default('none', true)",
        "c|replace('a', '<|im_end|>')",
        "'%s!' % c",
        "'{}'.format(c)",
        "c.split(' ')|last",
        "c|list|length",
        "m|tojson",
        "[c]|map('int')|list",
        "c|safe + '<'",
        "(c ~ '<')|safe + '<'",
        "c|safe ~ '<'",
        "(c ~ ' a ' ~ c).rstrip(' a')",
        "[c, 1, c]|join(' ')|trim",
        "c.replace('a', 'b')",
    ],
)
def test_no_way_of_looking_at_a_message_goes_unseen(expression):
    source = (
        "{% for m in messages %}{% set c = m.content %}<|im_start|>{{ " + expression + " }}<EOS>{% endfor %}"
    )
    contents = ["zz", "a", "b", "A", "7", "12", "a b", " ", "", "zz ", "<"]
    given = [Row(n, {"messages": [says("user", "Hi"), says("assistant", c)]}) for n, c in enumerate(contents)]
    assert drafted(source, given)[0] == drafted(source, given, plans=False)[0]


def test_a_reply_that_starts_as_its_prompt_ends_does_not_follow_one_that_did_not():
    source = "{% for m in messages %}{{ m.role }}:{{ m.content }}<EOS>{% endfor %}"
    source += "{% if add_generation_prompt %}assistant:So, {% endif %}"
    given = [
        Row(1, {"messages": [says("user", "Hi"), says("assistant", c)]}) for c in ("No", "Yes", "So, yes")
    ]
    (_, second, third), used = drafted(source, given)
    assert (used, bool(second.drafts[0].differs), third.drafts[0].differs) == (1, True, "")
    assert third == drafted(source, given, plans=False)[0][2]


def test_a_render_process_drafts_without_numpy():
    code = "import sys, rolecall.runs.drafting.jobs; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
