"""The reply format in bundles, diffs and vocabulary edits."""

import json

import pytest

import rolecall
from rolecall import bundle, vocabulary
from rolecall.replies.model import ReplyFormat
from tests.replies.written import FAMILIES, calls_of, in_bytes

MUSING = {"reasoning": {"open": "<muse>", "close": "</muse>"}}


def reopened(document, folder):
    (folder / "bundle.json").write_text(json.dumps(document), encoding="utf-8")
    return rolecall.load(folder / "bundle.json")


@pytest.mark.parametrize("name", FAMILIES)
def test_the_format_alone_passes_the_bundles_vectors(name, tmp_path):
    document = json.loads(bundle.build(in_bytes(name)).to_json())
    form = ReplyFormat.model_validate(document["reply_format"])
    # With another source, only what the bundle says of replies is left to go by.
    reader = reopened(document, tmp_path).replace(
        template="{{ messages[0].content }}", reply_format=form, control_ids=in_bytes(name).control_ids
    )
    vectors = document["reply_vectors"]
    assert {"text", "call", "cut-off call"} <= {each["name"] for each in vectors}
    for each in vectors:
        found = reader.parse(each["ids"], each["prompt"], each["tools"], each["stopped"])
        assert (found.message["content"], calls_of(found.message)) == (
            each["message"]["content"],
            calls_of(each["message"]),
        )
        assert (found.finish, [problem.kind for problem in found.problems]) == (
            each["finish"],
            each["problems"],
        )


def test_an_authored_format_travels_and_is_covered_by_the_digest(tmp_path):
    template = in_bytes("llama3_1").replace(reply_format=MUSING)
    document = json.loads(bundle.build(template).to_json())
    assert reopened(document, tmp_path).reply_format == template.reply_format
    with pytest.raises(rolecall.LoadError, match="digest"):
        reopened(document | {"authored_reply_format": {"ending": "."}}, tmp_path)


def test_the_diff_shows_a_changed_format_as_a_field():
    before = in_bytes("qwen3")
    after = before.replace(template=before.source.replace('"arguments": ', '"parameters": '))
    [field] = rolecall.diff(before, after).fields
    assert (field.name, field.added) == ("Reply format", ("calls: keys.parameters = arguments",))
    authored = rolecall.diff(before, before.replace(reply_format=MUSING))
    assert "Authored reply format" in [each.name for each in authored.fields]


def test_a_tag_that_is_added_stays_in_decoded_text_and_users_cannot_write_it(smollm):
    edited = vocabulary.edit(
        smollm, add_control=["<tool_call>", "<|pad|>"], rename={"<repo_name>": "<think>"}
    )
    ids = edited.encode_text("<think><tool_call><|pad|>").ids
    assert edited.vocabulary.tokenizer.decode(ids, skip_special_tokens=True) == "<think><tool_call>"
    assert len(edited.encode([{"role": "user", "content": "<think><tool_call>"}]).neutralized) == 2
    assert {"<think>", "<tool_call>"} <= set(edited.allow["assistant"])
    assert set(ids) <= set(edited.replace(template="{{ messages[0].content }}").control_ids)
