"""An authored reply format and a response template are a version's content, on every path."""

import json

import pytest

import rolecall
from registry.models import Bundle, Change
from registry.people.operations import tokens
from registry.review.operations import merges
from registry.versions.pages.facts import Facts
from rolecall.client.folders.pulling import pull
from rolecall.client.folders.pushing import Proposal, push
from rolecall.client.remote import Remote

MUSING = {"reasoning": {"open": "<muse>", "close": "</muse>"}}
OWN = {
    "start_anchor": "assistant\n",
    "defaults": {"none": None},
    "fields": {"content": {"close": "<|im_end|>"}},
}


def test_two_changes_of_other_parts_are_merged(propose, release, author):
    first, second = propose(reply_format=MUSING), propose(reply_format={"ending": "."})
    release(first)
    assert merges.update(second, author).authored_reply_format == MUSING | {"ending": "."}


@pytest.mark.django_db(transaction=True)
def test_a_folder_keeps_both_and_can_take_them_back(
    propose, release, author, template, live_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("ROLECALL_CACHE", str(tmp_path / "cache"))
    change, folder = propose(reply_format=MUSING, response_template=OWN), tmp_path / "folder"
    release(change)
    with Remote(live_server.url, tokens.create_token(author, "Pusher", scope="write")) as remote:
        pull(remote, template.name, folder)
        assert rolecall.load(folder).digest == change.head.digest
        settings = folder / "rolecall.toml"
        head, _, rest = settings.read_text().partition("authored_reply_format = '''")
        settings.write_text(head + rest.partition("'''")[2])
        pushed = Change.objects.get(pk=push(remote, folder, Proposal("Plain")).change.id).head
    assert (pushed.authored_reply_format, pushed.response_template) == (None, OWN)


def test_a_version_from_an_earlier_release_shows_its_format_too(version):
    expected = Facts(version)
    stored = json.loads(version.bundle.document)
    older = {name: value for name, value in stored.items() if not name.startswith("reply_")}
    version.bundle = Bundle(document=json.dumps(older))
    assert Facts(version).reply_format == expected.reply_format
    assert Facts(version).reply_example == [tuple(each) for each in expected.reply_example] != []
