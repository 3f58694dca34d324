import json

import pytest
from django.test import Client
from django.urls import reverse

from playground.models import SharedLink
from playground.opening import ACTIONS
from rolecall.layout import PRESETS
from tests.playground.samples import ECHO, REQUEST, saying, source

POSTED = [action for action in ACTIONS if action != "vocabulary"]


def url(action, name="smollm2-135m-instruct", number=1):
    return reverse(f"playground:{action}", args=[name, number])


@pytest.mark.parametrize("action", ACTIONS)
def test_the_wrong_method_is_refused(signed_in, version, action):
    wrong = signed_in.get if action in POSTED else signed_in.post
    assert wrong(url(action)).status_code == 405


@pytest.mark.parametrize("action", ACTIONS)
def test_an_outsider_is_sent_to_sign_in(client, version, outsider, action):
    client.force_login(outsider)
    response = client.generic("POST" if action in POSTED else "GET", url(action), "{}")
    assert response.url.startswith(reverse("account_login"))


@pytest.mark.parametrize("action", POSTED)
def test_a_post_needs_the_csrf_token(version, author, action):
    client = Client(enforce_csrf_checks=True)
    client.force_login(author)
    assert client.post(url(action), "{}", "application/json").status_code == 403


@pytest.mark.parametrize("action", POSTED)
@pytest.mark.parametrize("body", [b"", b"\xff\xfe\x00", b"[]", b'{"edits": 1}'])
def test_a_malformed_request_gets_a_reason(signed_in, version, action, body):
    response = signed_in.post(url(action), body, "application/json")
    assert response.status_code == (200 if action == "preview" else 400)
    assert "The request" in response.text or "cannot use" in response.text


@pytest.mark.parametrize("number", [2, 10**30])
def test_a_missing_version_is_not_found(signed_in, version, number):
    assert signed_in.post(url("preview", number=number)).status_code == 404


def test_saving_stores_every_edit(post, version, author):
    edits = {
        **source(ECHO),
        "stop_ids": [0],
        "stop_strings": ["\nUser:"],
        "loader": "transformers",
        "roles": ["user", "critic"],
        "control_added": [19],
        "control_removed": [0],
        "allow": '{"critic": ["<|im_end|>"]}',
        "variables": '{"b": 1.0, "a": 2}',
    }
    assert post("save", edits=edits, message="Echo").json()["url"].endswith("?version=2&saved")
    new = version.template.latest_version()
    assert (new.parent, new.author, new.message, new.sources) == (version, author, "Echo", {"default": ECHO})
    assert (new.stop_ids, new.stop_strings, new.loader) == ([0], ["\nUser:"], "transformers")
    assert (new.roles, new.allow) == (["user", "critic"], {"critic": ["<|im_end|>"]})
    assert set(new.control_ids) ^ set(version.control_ids) == {0, 19}
    assert json.dumps(new.variables) == '{"b": 1.0, "a": 2}'


@pytest.mark.parametrize(("edits", "reason"), [({}, "Nothing has changed"), (source("{% if %}"), "line 1")])
def test_a_refused_save_says_why(post, template, edits, reason):
    assert reason in post("save", edits=edits).json()["error"]
    assert template.versions.count() == 1


def test_a_shared_link_keeps_any_text_exactly(post, signed_in):
    text = "a\0\r\n\ud83d</script>"
    response = signed_in.get(post("share", input=saying(text), edits=source(text)).json()["url"])
    state = response.context["data"]["state"]
    assert (state["input"]["chat"]["messages"][0]["content"], state["edits"]) == (text, source(text))


def test_input_over_the_limit_is_not_shared(post):
    assert "ROLECALL_MAX_PLAYGROUND_BYTES" in post("share", input={"raw": "a" * 2_000_001}).json()["error"]
    assert not SharedLink.objects.exists()


def test_the_tabs_convert_both_ways(post):
    chat = post("convert", input={"behind": "messages", "body": json.dumps(REQUEST)}).json()["chat"]
    body = post("convert", input={"behind": "json", "chat": chat}).json()["body"]
    assert json.loads(body) == REQUEST | {"add_generation_prompt": True}


def test_the_layout_follows_the_edited_source(post):
    layout = post("layout", edits=source(PRESETS["Llama 3"].to_jinja())).json()["layout"]
    assert layout["turns"]["user"] == PRESETS["Llama 3"].model_dump()["turns"]["user"]


@pytest.mark.parametrize("query", ["im_end", "2"])
def test_the_vocabulary_is_searched_by_text_or_id(signed_in, version, query):
    assert signed_in.get(url("vocabulary"), {"q": query}).context["matches"][0]["id"] == 2


@pytest.mark.parametrize("query", ["\0no such token", "9" * 5000, "²²²²"])
def test_an_odd_search_finds_nothing(signed_in, version, query):
    assert "No token matches" in signed_in.get(url("vocabulary"), {"q": query}).text
