"""Equal messages and IDs to the hand-written peers'. docs/replies.md explains each difference named here."""

import pytest

from tests.replies.peers.cases import CASES, GOOD, TOOLS, Read
from tests.replies.peers.families import ASK, Family
from tests.replies.peers.renderers_peer import RENDERER_OF, read_by_renderers, renderer_for
from tests.replies.peers.trl_peer import read_by_trl, response_templates
from tests.sampling import sampled

_OF_BAD_OUTPUT = {"cut in a call", "broken JSON", "call in reasoning"}
DIFFER = {
    read_by_trl: {*_OF_BAD_OUTPUT, "cut in reasoning", "indented value"},
    read_by_renderers: {*_OF_BAD_OUTPUT, "text after a call", "unknown tool", "indented value"},
}
DIFFER_FOR = {
    read_by_trl: {
        "lfm2": {"quotes"},
        "qwen3_coder_v2": {"nested values"},
        "minicpm5": {"typed values", "nested values"},
    },
    read_by_renderers: {
        "nemotron": {"typed values"},
        "qwen3_5": {"typed values"},
    },
}
BRIDGED = [
    *("call", "reasoning and call", "parallel calls", "text", "reasoning"),
    "cut in text",
    "cut in a call",
]
WITH_TRL = [name for name in response_templates() if "_training" not in name] or ["none downloaded"]


def assert_alike(name, read):
    family, tried = Family(name), 0
    own = (cases for start, cases in DIFFER_FOR[read].items() if name.startswith(start))
    explained = DIFFER[read].union(*own)
    for title, case in CASES.items():
        if sample := family.sample(case):
            tried += 1
            ours = Read.of(family.template.parse(sample.ids, sample.prompt, TOOLS).message).trimmed()
            is_told = title == "text and call" and family.template.reply_format.unsupported
            assert title not in GOOD or is_told or ours == case.meant, title
            assert title in explained or ours == read(family, sample).trimmed(), title
    assert tried > 1


@pytest.mark.parametrize("name", sampled(WITH_TRL, 6, always=["gemma4_v6"]))
def test_messages_are_those_of_trls_response_templates(name):
    assert_alike(name, read_by_trl)


@pytest.mark.parametrize("name", sampled(list(RENDERER_OF), 4))
def test_messages_are_those_of_renderers(name):
    assert_alike(name, read_by_renderers)


# Its bridge for gpt-oss needs Harmony's encoding, which it would download.
@pytest.mark.parametrize("name", sampled([name for name in RENDERER_OF if name != "gptoss"], 4))
def test_ids_are_those_of_renderers_bridge(name):
    family = Family(name)
    for title, sample in ((title, family.sample(CASES[title])) for title in BRIDGED):
        if not sample:
            continue
        rollout = family.template.rollout(ASK, TOOLS, **sample.variables)
        prompt, calls = rollout.ids, rollout.add_reply(sample.ids).message.get("tool_calls", ())
        results = [
            {"role": "tool", "tool_call_id": call["id"], "name": call["function"]["name"], "content": "Cold."}
            for call in calls
        ]
        rollout.add(new := results or [{"role": "user", "content": "Thanks."}])
        renderer = renderer_for(name, family.tokenizer, **sample.variables)
        theirs = renderer.bridge_to_next_turn(prompt, sample.ids, new, tools=TOOLS)
        if theirs is None:
            # GLM 5.3 sorts results by the IDs of their calls, which that bridge does not see.
            assert rollout.rewritten or (name, title) == ("glm5_3", "parallel calls"), title
            continue
        start = len(prompt) + len(sample.ids)
        more = family.ids("<|end_message|>" * (name == "inkling" and title.startswith("cut")))
        assert rollout.ids == [*theirs.token_ids[:start], *more, *theirs.token_ids[start:]], title
