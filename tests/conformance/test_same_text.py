"""The first promise: the text is transformers', byte for byte, and fails where it fails."""

import copy
from datetime import datetime

import pytest
from transformers.utils import chat_template_utils

from rolecall import RolecallError
from tests.conformance.conversations import ASK, CONVERSATIONS, TOOLS
from tests.models import SMOLLM, peer, trl_names, trl_templates

NOW = datetime(2031, 2, 3, 4, 5, 6)


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    class Stopped(datetime):
        @classmethod
        def now(cls):
            return NOW

    monkeypatch.setattr(chat_template_utils, "datetime", Stopped)


def theirs(source, options):
    options = copy.deepcopy(options)
    try:
        return peer(SMOLLM).apply_chat_template(
            options.pop("messages"), chat_template=source, tokenize=False, **options
        )
    except Exception:
        return None


def ours(template, options):
    try:
        return template.render(**options, now=NOW)
    except RolecallError:
        return None


def test_all_220_templates_are_there():
    assert len(trl_templates()) == 220


@pytest.mark.parametrize("name", trl_names())
def test_a_real_template_gives_the_same_text(smollm, name):
    source = trl_templates()[name]
    template = smollm.replace(template=source)
    expected = {title: theirs(source, options) for title, options in CONVERSATIONS.items()}
    assert {title: ours(template, options) for title, options in CONVERSATIONS.items()} == expected
    assert any(expected.values())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "plain"),
        ({"tools": TOOLS}, "tools"),
        ({"tools": []}, "tools"),
        ({"chat_template": "rag"}, "found"),
    ],
)
def test_named_sources_are_picked_as_in_transformers(smollm, options, expected):
    sources = {"default": "plain", "tool_use": "tools", "rag": "found"}
    tokenizer = copy.copy(peer(SMOLLM))
    tokenizer.chat_template = sources
    assert tokenizer.apply_chat_template([ASK], tokenize=False, **options) == expected
    assert smollm.replace(template=sources).render([ASK], **options) == expected


def test_a_function_is_a_tool_as_in_transformers(smollm):
    def weather(city: str):
        """Today's forecast.

        Args:
            city: Where.
        """

    source = "{{ tools | tojson }}"
    expected = theirs(source, {"messages": [ASK], "tools": [weather]})
    assert "Where." in expected
    assert smollm.replace(template=source).render([ASK], tools=[weather]) == expected
