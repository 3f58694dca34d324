"""The second promise: when no input spells a control token, the IDs are the chosen loader's."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rolecall import RolecallError
from tests.conformance.conversations import CONVERSATIONS, says
from tests.models import ALL_MODELS, loaded, peer

pytestmark = [
    pytest.mark.parametrize("loader", ["file", "transformers"]),
    pytest.mark.parametrize("model", ALL_MODELS),
]

AWKWARD = [
    " ",
    "  ",
    "\n",
    "\n\n\n",
    "\t",
    "\r\n",
    "1",
    "2024",
    "'s",
    "Hi",
    "▁",
    "<",
    "|>",
    "e\u0301",
    "🥶",
    "寒",
]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=6), max_size=8).map("".join)


def expected_ids(model, loader, text):
    return peer(model, loader).encode(text, add_special_tokens=False)


def test_set_conversations_give_the_loaders_ids(model, loader):
    compared = 0
    for title, options in CONVERSATIONS.items():
        try:
            encoding = loaded(model, loader).encode(**options)
        except RolecallError:
            continue
        assert encoding.neutralized == [], title
        assert encoding.ids == expected_ids(model, loader, encoding.text), title
        assert [token.id for token in encoding.tokens] == encoding.ids, title
        compared += 1
    assert compared >= 15


@given(st.lists(TEXTS, min_size=1, max_size=5), st.booleans())
def test_any_text_gives_the_loaders_ids(model, loader, texts, opens_reply):
    messages = [says(("user", "assistant")[index % 2], text) for index, text in enumerate(texts)]
    encoding = loaded(model, loader).encode(messages, add_generation_prompt=opens_reply)
    assume(not encoding.neutralized)
    assert encoding.ids == expected_ids(model, loader, encoding.text)


@given(TEXTS, st.booleans())
def test_a_raw_prompt_is_encoded_as_a_server_does(model, loader, text, add_special_tokens):
    template = loaded(model, loader)
    text = text + template.special_tokens["eos_token"] + text
    expected = peer(model, loader).encode(text, add_special_tokens=add_special_tokens)
    assert template.encode_text(text, add_special_tokens).ids == expected
