"""One body gives one prompt, and the same fields are named, whichever interface it is given to."""

import json
import warnings

import pytest
from typer.testing import CliRunner

from playground.chat import from_body
from playground.examples import as_input
from registry.people.operations.tokens import create_token
from rolecall import Conversation, UnreadWarning, bundle
from rolecall.cli.inputs import read_cases
from rolecall.cli.main import app
from rolecall.probes import NOW, PROBES
from rolecall.runs.datasets import Settings, run_file
from tests.playground.samples import facts, pasting, words
from tests.registry import small_model
from tests.render.test_parts import ONLY_PARTS
from tests.runs.rows.test_dialects import (
    ASK,
    CALLED,
    DIALECTS,
    GOOD,
    LOGGED,
    PLAIN,
    QUOTED,
    TIDE,
    calls,
    says,
)

# Like Gemma 3's, it joins text parts with nothing between them.
SOURCE = """{{ tools | tojson }}{% for m in messages %}<|start|>{{ m.role }}
{{ m.reasoning_content }}{{ m.content if m.content is string else (m.content or []) | join('', 'text') }}
{%- for call in m.tool_calls or [] %}{{ call.function | tojson }}{% endfor %}<|end|>
{% endfor %}{% if add_generation_prompt %}<|start|>assistant
{% endif %}"""
TEMPLATE = small_model.template().replace(template=SOURCE)
PARTS = [{"type": "text", "text": "Tide"}, {"type": "text", "text": "at Brest?"}]
BODIES = DIALECTS | {
    "text parts": (
        {"messages": [says("user", PARTS), GOOD]},
        {"messages": [says("user", "Tide\nat Brest?"), GOOD]},
    ),
    "system": ({"system": "Be brief.", **PLAIN}, {"messages": [says("system", "Be brief."), ASK, GOOD]}),
    "functions": (
        {"functions": [TIDE], "messages": [ASK, says("assistant", None, function_call=QUOTED)]},
        {"tools": LOGGED["tools"], "messages": [ASK, calls("", CALLED)]},
    ),
}


@pytest.fixture
def in_use():
    return TEMPLATE


@pytest.fixture
def interfaces(in_use, add_template, author, client, post, tmp_path):
    """Gives a body to each, and returns its IDs with all that it said."""
    version, file, saved = add_template("echo", in_use), tmp_path / "body.json", tmp_path / "bundle.json"
    saved.write_text(bundle.build(in_use).to_json())
    headers = {"Authorization": f"Bearer {create_token(author, 'test', 'write')}"}

    def api(path, **given):
        url = f"/api/v1/templates/echo/{path}"
        return client.post(url, json.dumps(given), "application/json", headers=headers).json()

    def library(body):
        with warnings.catch_warnings(record=True, action="always", category=UnreadWarning) as said:
            ids = in_use.encode_conversation(Conversation.from_json(body)).ids
        return ids, [str(each.message) for each in said]

    def command(*options):
        result = CliRunner().invoke(app, ["render", str(saved), str(file), "--json", *options])
        found = json.loads(result.stdout)
        assert all(sentence in result.stderr for sentence in found["unread"])
        return found["ids"], found["unread"]

    def playground(given):
        response = post("preview", to=version, input=given)
        return facts(response)["ids"], words(response)

    def dataset():
        out, flagged = tmp_path / "out.jsonl", tmp_path / "flagged.jsonl"
        run_file(in_use, file, Settings(now=NOW, replies="all", keep=("doubtful",)), out, flagged=flagged)
        return json.loads(out.read_text())["input_ids"], flagged.read_text()

    def ask(name, row):
        file.write_text(json.dumps(row))
        found = {"dataset": dataset()}
        file.write_text(json.dumps(body := row | {"add_generation_prompt": False}))
        encoded, case = (
            api("versions/1/encode", conversation=body),
            api("cases", name=name, conversation=body, pin_to=1),
        )
        return found | {
            "library": library(body),
            "render": command(),
            "render --as-request": command("--as-request"),
            "JSON tab": playground(pasting(body)),
            "Messages tab": playground({"chat": from_body(body).model_dump()}),
            "API": (encoded["ids"], encoded["unread"]),
            "case": (case["ids"], case["unread"]),
        }

    return ask


def test_every_interface_gives_a_body_the_same_prompt_and_names_what_it_did_not_read(interfaces):
    for name, (row, meant) in BODIES.items():
        expected = TEMPLATE.encode(meant["messages"], meant.get("tools")).ids
        for interface, (ids, said) in interfaces(name, row | {"aside": "Low water."}).items():
            assert (ids, "aside" in str(said)) == (expected, True), (name, interface)


@pytest.mark.parametrize("in_use", [ONLY_PARTS], ids=["only parts"])
def test_every_interface_gives_parts_to_a_template_that_reads_nothing_else(interfaces, in_use):
    meant = [says("system", PARTS[:1]), says("user", PARTS), says("assistant", PARTS[1:])]
    expected = in_use.encode(meant)
    assert "Tideat Brest?" in expected.text
    row = {"system": "Tide", "messages": [says("user", PARTS), says("assistant", "at Brest?")]}
    for interface, (ids, said) in interfaces("parts", row).items():
        assert ids == expected.ids, interface
        assert "message 2" not in str(said), interface


def test_every_interface_names_a_messages_field_that_nothing_read(interfaces):
    for name, value in {"text": "Low water.", "number": 3}.items():
        for interface, (_, said) in interfaces(name, {"messages": [ASK | {"aside": value}, GOOD]}).items():
            assert "aside" in str(said), (name, interface)


def test_encode_stored_cases_and_probes_stay_as_written(add_template, author, post):
    version, probe = add_template("echo", TEMPLATE), PROBES["content parts"]
    written = TEMPLATE.encode(probe.messages, add_generation_prompt=True)
    assert "Two questions.Are you open?" in written.text
    case = version.template.cases.create(name="parts", conversation=probe.to_json(), author=author)
    assert TEMPLATE.encode_conversation(case.to_case().conversation).ids == written.ids
    assert facts(post("preview", to=version, input=as_input(case.conversation)))["ids"] == written.ids


def test_a_case_file_is_read_unless_its_pin_is_of_the_messages_as_written(tmp_path, capsys):
    body, file = {"system": "Be brief.", "messages": [says("user", PARTS)]}, tmp_path / "case.json"
    read, written = Conversation.from_json(body, True), Conversation.as_written(body, True)
    for conversation, is_pinned in ((read, False), (read, True), (written, True)):
        pin = {"ids": TEMPLATE.encode_conversation(conversation).ids} if is_pinned else {}
        file.write_text(json.dumps(body | pin))
        assert read_cases([file], TEMPLATE)[0].conversation == conversation
        assert ("'system' was not read" in capsys.readouterr().err) == (conversation is written)


def test_render_and_the_playground_name_an_image_that_the_template_drops(add_template, post, tmp_path):
    saved, messages = tmp_path / "bundle.json", [says("user", [{"type": "image"}, *PARTS])]
    saved.write_text(bundle.build(ONLY_PARTS).to_json())
    result = CliRunner().invoke(app, ["render", str(saved), "-", "--json"], json.dumps(messages))
    [loss] = json.loads(result.stdout)["losses"]
    assert "image" in loss["message"]
    shown = post("preview", to=add_template("echo", ONLY_PARTS), input=pasting({"messages": messages}))
    assert loss["message"] in words(shown)


def test_render_names_what_the_template_lost(tmp_path):
    saved = tmp_path / "bundle.json"
    saved.write_text(
        bundle.build(TEMPLATE.replace(template=SOURCE.replace(" | tojson }}{% e", ".name }}{% e"))).to_json()
    )
    result = CliRunner().invoke(app, ["render", str(saved), "-", "--json"], json.dumps(LOGGED))
    loss = json.loads(result.stdout)["losses"][0]
    assert (loss["path"], loss["state"]) == ("messages[2].tool_calls[0]", "missing")
    assert "the argument port of tool call 1 of message 3" in loss["message"]
    assert loss["message"] in result.stderr
