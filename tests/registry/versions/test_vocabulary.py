"""An edited vocabulary in the site, and wherever a version goes from there."""

import html
import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

import rolecall
from registry.models import Change, Template
from registry.people.operations import tokens
from registry.review.operations import changes, merges
from registry.versions.operations import diffs, imports, labels, templates, vocabulary
from rolecall.client.folders.pulling import pull
from rolecall.client.folders.pushing import Proposal, push
from rolecall.client.remote import Remote
from tests.browser import sign_in
from tests.client.folders.conftest import cache  # noqa: F401
from tests.models import write_model
from tests.registry import small_model
from tests.registry.creating import create_template
from tests.registry.review.pages.reading import words
from tests.registry.small_model import SOURCE, TOKENS, stops
from tests.registry.versions.test_upstream import check, hub  # noqa: F401
from workers import tasks

V1 = "/templates/model/versions/1"
EDIT = vocabulary.Edit(add_control=["<|pad|>"], rename=[("<|pause|>", "<think>")], pad="<|pad|>")


@pytest.fixture
def version(hub, author):  # noqa: F811
    hub.push({"config.json": b'{"vocab_size": 259}'})
    tasks.import_model(imports.import_from_hub("org/model", "", author).pk)
    return Template.objects.get().latest_version()


@pytest.fixture
def edited(version, author):
    return vocabulary.edit(version, EDIT, author).version


@pytest.fixture
def released(edited, author, release):
    release(changes.propose(edited, changes.Proposal("Pad"), author))
    return edited


def kept(version, edited):
    names = ("snapshot_hashes", "special_tokens", "control_ids", "allow")
    return all(getattr(version, name) == getattr(edited, name) for name in names)


def test_the_form_saves_a_version_that_says_what_it_needs_and_moves_no_label(signed_in, version):
    given = {"add_control": "\ufeff<|a|>\r\n\r\n <|b|> ", "old": "258", "new": "<b>bold</b>", "eos": "<|a|>"}
    page = signed_in.post(f"{V1}/vocabulary/", given, follow=True)
    saved = version.template.latest_version()
    assert saved.message == "Add <|a|>, <|b|>; rename 258 to <b>bold</b>; set EOS to <|a|>"
    assert (stops(saved), labels.version_of(version.template, "production")) == (
        ["<|a|>", "<|end|>"],
        version,
    )
    assert "Propose this version" in page.text
    assert 'id="vocabulary"' in page.text
    assert 'id="vocabulary"' not in signed_in.get(f"{V1}/").text
    notes = signed_in.get(f"{saved.get_absolute_url()}vocabulary/notes/").text
    assert "resize_token_embeddings(261)" in notes
    assert "<b>bold" not in notes


@pytest.mark.parametrize(
    ("path", "given", "reason"),
    [
        ("", {"add": "kept\n<|end|>"}, "already a token"),
        ("", {"old": "kept"}, "give both"),
        ("", {"message": "kept"}, "Nothing has changed"),
        ("take/", {"donor": "kept"}, "no template"),
        ("files/", {"message": "kept"}, "None of these files"),
    ],
)
def test_a_refused_form_keeps_what_was_typed(signed_in, version, path, given, reason):
    page = signed_in.post(f"{V1}/vocabulary/{path}", given)
    assert (page.status_code, version.template.versions.count()) == (400, 1)
    assert reason in words(page)
    assert "kept" in page.text


def test_the_api_takes_a_tokenizer_from_a_template_or_from_files(signed_in, version, author):
    order = ("<|end|>", "<|start|>")
    create_template("other", small_model.template(order), author)
    files = [SimpleUploadedFile(*named) for named in small_model.files(order, "ignored").items()]
    taken = signed_in.post(f"/api/v1{V1}/tokenizer", {"template": "other@v1"}, "application/json").json()
    uploaded = signed_in.post(f"/api/v1{V1}/tokenizer/files", {"files": files}).json()
    for answer in (taken, uploaded):
        assert (answer["version"]["stop_ids"], answer["version"]["sources"]) == ([256], {"default": SOURCE})
        assert "1 control token, now left out: `<|pause|>`" in answer["warnings"][1]


def test_the_warning_stays_through_a_playground_edit_and_a_fork(signed_in, edited, author):
    state = {"input": {"chat": {"messages": []}}, "edits": {"sources": {"default": "Hi" + SOURCE}}}
    signed_in.post("/playground/model/versions/2/save/", json.dumps(state), content_type="application/json")
    later = edited.template.latest_version()
    assert later.parent == edited
    assert kept(later, edited)
    templates.fork(later, "fork", author)
    for path in ("model/versions/3", "fork/versions/1"):
        found = signed_in.get(f"/api/v1/templates/{path}/vocabulary").json()
        assert (found["tokens"], found["embedding_rows"]) == (260, 259)
        assert "need resizing" in found["warnings"][0]


def test_a_changes_page_warns_and_a_merge_keeps_the_edit(signed_in, edited, author, propose, release):
    change = changes.propose(edited, changes.Proposal("Pad"), author)
    diffs.between(change.base, change.head)
    assert "The embeddings need resizing" in words(signed_in.get(change.get_absolute_url()))
    release(propose(template="Hi" + SOURCE))
    merged = merges.update(change, author)
    assert merged.sources["default"] == "Hi" + SOURCE
    assert kept(merged, edited)


def test_upstream_never_undoes_the_edit(hub, check, released):  # noqa: F811
    hub.push({"chat_template.jinja": f"Hi{SOURCE}".encode()})
    assert "merged with our own edits" in check().step
    assert kept(Change.objects.get(state="open").head, released)
    hub.push(small_model.files((*TOKENS, "<|theirs|>")))
    outcome = check().step
    assert "could not be merged" in outcome
    assert "conflict in: tokenizer" in outcome


@pytest.mark.django_db(transaction=True)
def test_a_client_and_a_folder_get_the_edited_tokenizer(live_server, released, author, tmp_path):
    token = tokens.create_token(author, "CI", "write")
    assert rolecall.Client(live_server.url, token).get("model").encode_text("<think><|pad|>").ids == [
        258,
        259,
    ]
    with Remote(live_server.url, token) as remote:
        folder = pull(remote, "model", tmp_path / "work").path
        assert rolecall.load(folder).digest == released.digest
        (folder / "chat_template.jinja").write_text("Hi" + SOURCE)
        assert push(remote, folder, Proposal("Greet")).outcome == "opened"
    assert kept(Change.objects.get(state="open").head, released)


def test_a_tokenizer_is_uploaded_in_a_browser(page, live_server, version, author, tmp_path):
    folder = write_model(tmp_path / "tuned", small_model.files((*TOKENS, "<|new|>")))
    sign_in(page, live_server.url, author)
    page.goto(f"{live_server.url}{V1}/")
    page.get_by_role("link", name="Edit the vocabulary").click()
    page.get_by_role("link", name="Upload one").click()
    page.locator("#files").set_input_files(sorted(folder.iterdir()))
    expect(page.locator("#chosen")).to_contain_text("tokenizer.json")
    page.get_by_role("button", name="Save as a new version").click()
    expect(page.locator("#vocabulary")).to_contain_text("1 new token: <|new|> (259)")


def test_only_authors_get_links_to_the_vocabulary_and_to_runs(client, version, author, viewer):
    client.force_login(author)
    links = re.findall(r'href="([^"]+)">(?:Edit the vocabulary|Start a \w+ run)<', client.get(f"{V1}/").text)
    assert [client.get(html.unescape(link)).status_code for link in links] == [200] * 3
    client.force_login(viewer)
    assert not any(link in client.get(f"{V1}/").text for link in links)
