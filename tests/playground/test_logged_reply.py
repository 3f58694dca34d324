"""Read a reply, and the reply format on a version's page."""

import json

import pytest
from playwright.sync_api import expect

from registry.models import Version
from rolecall.checks import catalog
from tests.playground.samples import saying, source

CALL = '<call>stock {"size": 2}</call>'
WRITTEN = f"<think>Hm.</think>One <b>moment</b>.{CALL}<|im_end|>"


@pytest.fixture
def read(post):
    def run(text, **more):
        edits = source(catalog.sound_source())
        return post("read_reply", input=saying("Hi"), edits=edits, logged={"text": text, **more}).json()

    return run


def test_each_part_is_marked_and_the_message_has_its_calls(read):
    answer = read(WRITTEN)
    assert all(
        f'data-part="{kind}"' in answer["html"] for kind in ("reasoning", "content", "name", "arguments")
    )
    assert "<b>moment" not in answer["html"]
    assert "renders back to the same text" in answer["html"]
    fields = json.loads(answer["message"]["fields"])
    assert (fields["reasoning_content"], fields["tool_calls"][0]["function"]["arguments"]) == (
        "Hm.",
        {"size": 2},
    )


def test_ids_say_where_the_prefix_cache_is_lost(read, smollm):
    same, compact = (str(smollm.encode_text(each).ids) for each in (WRITTEN, WRITTEN.replace(": 2", ":2")))
    assert "renders back to the same IDs" in read(same)["html"]
    assert "prefix cache is lost at token" in read(compact)["html"]


def test_a_problem_is_marked_at_its_place(read):
    html = read(CALL.replace(":", ""), stopped=True)["html"]
    assert 'title="Problem 1">1</b><span data-part="unread">2}' in html
    assert "expected" in html


def test_bad_input_is_named(read, post):
    assert "not a token ID" in read("1, x", form="ids")["error"]
    assert "Open the Messages" in post("read_reply", input={"tab": "raw"}).json()["error"]


def test_an_authored_format_is_saved_shown_and_taken_back(post, signed_in, template):
    parts = {"reasoning": {"open": "<muse>", "close": "</muse>"}}
    post("save", edits={"authored_reply_format": json.dumps(parts)})
    assert (
        Version.objects.get(template=template, number=2).to_template().reply_format.reasoning.open == "<muse>"
    )
    page = signed_in.get(f"/templates/{template.name}/versions/2/").text
    assert "Not derived: reasoning" in page
    assert 'data-part="reasoning"' in page
    assert "Authored reply format" in signed_in.get(f"/templates/{template.name}/compare/?from=1&to=2").text
    assert "needs both" in post("save", edits={"authored_reply_format": '{"reasoning": {}}'}).json()["error"]


def test_in_a_browser_it_follows_edits_survives_a_reload_and_is_added(screen):
    screen.button("Read a reply").click()
    screen.field("Reply as logged").fill(WRITTEN)
    expect(screen("#reply .reply-pieces [data-part=content]")).to_contain_text("<call>")
    screen.write_source(catalog.sound_source())
    expect(screen("#reply .reply-pieces [data-part=name]")).to_have_text("stock")
    screen.reload().button("Read a reply").click()
    expect(screen.field("Reply as logged")).to_have_value(WRITTEN)
    screen.button("Add to the conversation").click()
    expect(screen.message(4)).to_have_value("One <b>moment</b>.")
    assert WRITTEN in screen.prompt()
