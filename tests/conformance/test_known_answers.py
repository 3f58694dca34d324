import json

import pytest

from rolecall import Conversation
from tests.models import corpus, loaded


@pytest.fixture(scope="module")
def answers():
    return json.loads((corpus() / "known-answers.json").read_text(encoding="utf-8"))


def test_every_known_encoding(answers):
    assert answers["encode"]
    for case in answers["encode"]:
        template = loaded(case["model"])
        encoding = template.encode(case["messages"], add_generation_prompt=True)
        assert encoding.ids == case["ids"], case["name"]
        assert encoding.text == case.get("text", encoding.text), case["name"]
        conversation = Conversation(case["messages"], add_generation_prompt=True)
        unprotected = template.encode_conversation(conversation, protect=False)
        assert unprotected.ids == case.get("unprotected_ids", case["ids"]), case["name"]


@pytest.mark.parametrize("mode", ["show", "hide", "hide-bos-eos"])
def test_every_known_decoding(answers, mode):
    assert answers["decode"]
    for case in answers["decode"]:
        assert loaded(case["model"]).decode(case["ids"], control=mode) == case[mode]
