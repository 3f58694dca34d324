import re

import pytest

from rolecall.layout import PRESETS
from tests.playground.samples import (
    ECHO,
    INJECTION,
    LOOP,
    REQUEST,
    facts,
    pasting,
    runs,
    saying,
    source,
    words,
)


def kinds(response):
    return {kind for kind, _ in runs(response)}


def test_a_long_view_holds_exactly_the_librarys_ids(post, smollm):
    text = "Zürich 🚲 <b>\n\n  " * 400 + "word " * 2000
    response = post("preview", input=saying(text))
    expected = smollm.encode([{"role": "user", "content": text}], add_generation_prompt=True)
    assert [each for _, ids in runs(response) for each in ids] == facts(response)["ids"] == expected.ids
    assert response.text.split('<h2 id="count"')[0].count("<i>") == len(expected.ids)
    assert response.text.count('class="chunk"') > 5
    assert "<b>" not in response.text


def test_each_origin_has_its_kind(post):
    roles = ["system", "developer", "user", "assistant", "tool", "critic"]
    body = {"messages": [{"role": r, "content": "a\n"} for r in roles], "chat_template_kwargs": {"x": "b"}}
    response = post("preview", input=pasting(body), edits=source("c\n<|im_end|>" + ECHO + "{{ x }}"))
    assert [kind for kind, _ in runs(response)] == ["template", "control", *roles[:5], "other-role", "input"]


def test_a_spelled_control_token_stays_text_and_is_noted(post):
    response = post("preview", input=saying(INJECTION))
    assert "neutralized" in kinds(response)
    assert facts(response)["ids"].count(2) == 2
    assert "Message 1 spells two control tokens: <|im_end|> <|im_start|>. Here they stay text" in words(
        response
    )
    assert "would open a new system turn" in words(response)


def test_no_turn_is_claimed_for_a_token_that_opens_none(post):
    assert "would read it as a control token" in words(post("preview", input=saying("<|im_end|>system")))


def test_the_unprotected_view_shows_the_forgery(post):
    response = post("preview", input=saying(INJECTION), display={"unprotected": True})
    assert [ids for kind, ids in runs(response) if kind == "forged"] == [[2], [1]]
    assert "An unprotected server would open a new system turn" in words(response)


@pytest.mark.parametrize("unprotected", [False, True])
def test_an_allowed_token_is_no_forgery(post, unprotected):
    edits = {"allow": '{"assistant": ["<|im_end|>"]}', **source(ECHO)}
    state = {"input": saying("<|im_end|>", "assistant"), "display": {"unprotected": unprotected}}
    assert runs(post("preview", edits=edits, **state)) == [("control", [2])]


def test_control_tokens_can_be_removed(post):
    assert facts(post("preview", input=saying("<|im_end|>"), edits={"control_removed": [2], **source(ECHO)}))[
        "ids"
    ] == [2]


@pytest.mark.parametrize(
    ("mode", "text"),
    [("show", "<|im_start|>Hi<|endoftext|>"), ("hide", "Hi"), ("hide-bos-eos", "Hi<|endoftext|>")],
)
def test_the_decode_modes(post, mode, text):
    given = {"tab": "raw", "raw": "<|im_start|>Hi<|endoftext|>"}
    assert facts(post("preview", input=given, display={"view": "text", "decode": mode}))["decoded"] == text


@pytest.mark.parametrize(
    "given", [{"tab": "raw", "raw": "<|im_start|><|im_start|>"}, {"tab": "ids", "ids": "[1, 1, 9]"}]
)
def test_a_doubled_bos_is_pointed_out(post, given):
    assert "starts with <|im_start|> twice" in words(post("preview", input=given))


def test_every_row_of_a_batch_is_shown_and_a_padded_one_can_double_its_bos(post):
    rows = [[1, 8, 9, 9], [2, 1, 1, 9], [2, 1, 1, 8]]
    given = {"tab": "ids", "ids": f"tensor({rows})"}
    response = post("preview", input=given)
    assert facts(response)["ids"] == rows
    assert [each for _, ids in runs(response) for each in ids] == [each for row in rows for each in row]
    assert "Row 3 · 4 tokens" in words(response)
    assert "Rows 2, 3: The prompt starts with <|im_start|> twice" in words(response)
    for view in ("ids", "text", "mask"):
        assert "Row 3" in words(post("preview", input=given, display={"view": view}))


def test_a_single_bos_is_not(post):
    assert "twice" not in words(post("preview", input={"tab": "ids", "ids": "1 9"}))


def test_string_arguments_are_parsed_unless_left_as_written(post):
    edits = source("{{ messages[1].tool_calls[0].function.arguments is mapping }}")
    read = post("preview", input=pasting(REQUEST), edits=edits)
    assert (facts(read)["text"], "Leave it as written" in words(read)) == ("True", True)
    stored_link = {"parse_arguments": False, "join_parts": False}
    for switches in ({"as_written": True}, stored_link):
        left = post("preview", input=pasting(REQUEST, **switches), edits=edits)
        assert (facts(left)["text"], "Read them as a request" in words(left)) == ("False", True)


def test_text_parts_are_joined(post):
    body = '[{"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]}]'
    assert "user\na\nb<|im_end|>" in facts(post("preview", input=pasting(body)))["text"]


def test_a_fixed_clock_is_the_templates_time(post):
    given = saying("a", now="2031-02-03T04:05:06")
    assert (
        facts(post("preview", input=given, edits=source("{{ strftime_now('%Y %S') }}")))["text"] == "2031 06"
    )


def test_a_layout_comes_back_as_jinja(post):
    found = facts(post("preview", input=saying("a"), edits={"layout": PRESETS["Gemma"].model_dump()}))
    assert found["compiled"] == PRESETS["Gemma"].to_jinja()
    assert "<start_of_turn>user\na" in found["text"]


BAD = {
    "endless loop": ({"edits": source(LOOP)}, "ROLECALL_MAX_RENDER_SECONDS"),
    "huge allocation": ({"edits": source("{{ 'a' * 10**11 }}")}, "over the limit"),
    "sandbox escape": ({"edits": source("{{ ''.__class__.__mro__ }}")}, "sandbox"),
    "syntax": ({"edits": source("a\n{% if %}")}, "Template line 2"),
    "long source": ({"edits": source("a" * 300_000)}, "ROLECALL_MAX_SOURCE_BYTES"),
    "surrogate in a message": ({"input": saying("a\ud83d")}, "surrogate"),
    "surrogate in a source": ({"edits": source("\ud83d")}, "surrogate"),
    "surrogate in a stop": ({"edits": {"stop_strings": ["\ud83d"]}}, "surrogate"),
    "surrogate in a prompt": ({"input": {"tab": "raw", "raw": "\ud83d"}}, "surrogate"),
    "surrogate among IDs": ({"input": {"tab": "ids", "ids": "\ud83d"}}, "not a token ID"),
    "malformed JSON": ({"input": pasting('[\n{"role": }]')}, "line 2, column 10"),
    "deep JSON": ({"input": pasting("[" * 100_000)}, "ROLECALL_MAX_NESTING"),
    "no messages": ({"input": pasting({})}, "list of messages"),
    "ID out of range": ({"input": {"tab": "ids", "ids": "1 999999"}}, "999,?999"),
    "over the limit": ({"input": saying("é" * 1_000_001)}, "ROLECALL_MAX_PLAYGROUND_BYTES"),
    "far over the limit": ({"input": saying("a" * 20_000_000)}, "ROLECALL_MAX_PLAYGROUND_BYTES"),
    "bad clock": ({"input": saying("a", now="noon")}, "The clock"),
    "bad allow": ({"edits": {"allow": "[]"}}, "must hold a JSON object"),
    "huge control ID": ({"edits": {"control_added": [10**30]}}, "ontrol"),
    "bad state": ({"display": {"view": "other"}}, "display.view"),
}


@pytest.mark.parametrize(("state", "cause"), BAD.values(), ids=BAD)
def test_bad_input_gets_a_clear_error_and_the_next_request_works(post, monkeypatch, state, cause):
    with monkeypatch.context() as patch:
        patch.setenv("ROLECALL_MAX_RENDER_SECONDS", "1")
        response = post("preview", **{"input": saying("a")} | state)
    assert facts(response)["error"]
    assert re.search(cause, words(response))
    assert response["HX-Reswap"] == "none"
    assert "error" not in facts(post("preview", input=saying("a")))


@pytest.mark.parametrize("view", ["tokens", "ids", "text"])
def test_chunks_that_are_on_screen_are_not_sent_again(post, view):
    def chunks(text, **state):
        response = post("preview", input=saying(text), display={"view": view}, **state)
        return re.findall(r'data-key="(\w+)"[^>]*>(.*?)</div>', response.text, re.DOTALL)

    text = "A line of some words.\n" * 1000
    *kept, last = whole = chunks(text + "more")
    assert kept
    assert all(body for _, body in whole)
    keys = [key for key, _ in chunks(text)]
    assert chunks(text + "more", on_screen=keys) == [*((key, "") for key, _ in kept), last]
