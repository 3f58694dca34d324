"""Two people take an edit from the playground to production and a real server, as they would."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.playground.screen import Screen
from tests.site.processes import PATIENCE
from tests.story import installs
from tests.story.steps import (
    NAME,
    button,
    condition,
    create_account,
    invite_a_reviewer,
    open_in_playground,
    open_template,
    propose,
    served,
)


@pytest.mark.parametrize(
    "install", [installs.checkout, pytest.param(installs.fresh_clone, marks=pytest.mark.full)]
)
def test_from_a_bad_edit_to_a_release_that_a_server_matches(
    install, start, new_page, smollm, llama_server, tiny_gguf, tmp_path
):
    site, link = start(install(tmp_path))
    author, reviewer = new_page(), new_page()
    create_account(author, link)
    create_account(reviewer, invite_a_reviewer(author), "reviewer")
    good = smollm.source.replace("helpful AI", "careful AI")

    screen = open_in_playground(author, NAME)
    first = served(author)
    propose(screen, good.replace("assistant\n", "assistant "), "Reword the system prompt")
    expect(condition(author, "checks")).to_contain_text("1 new error", timeout=PATIENCE * 1000)
    expect(author.locator("#checks")).to_contain_text("generation-prompt-mismatch")
    expect(author.locator("#model-sees")).to_contain_text("2 distinct differences")
    expect(button(author, "Release v2")).to_be_disabled()

    reviewer.get_by_role("link", name="Changes", exact=True).click()
    reviewer.get_by_role("link", name="Reword the system prompt").click()
    comment_on_the_last_edit(reviewer, "It was trained with a **newline** here.")

    author.get_by_role("link", name="Open in playground").click()
    add_version(Screen(author).settled(), good, "Restore the newline")
    expect(condition(author, "checks")).to_contain_text("No new errors", timeout=PATIENCE * 1000)
    expect(author.locator(".thread strong", has_text="newline").first).to_be_attached()
    expect(author.locator(".thread").first).to_contain_text(re.compile("outdated", re.IGNORECASE))
    expect(condition(author, "approvals")).to_contain_text("0 of 1")
    expect(button(author, "Release v3")).to_be_disabled()

    reviewer.reload()
    reviewer.locator("#review summary").click()
    button(reviewer, "Approve").click()
    expect(condition(author, "approvals")).to_contain_text("1 of 1")
    assert served(author) == first

    button(author, "Release v3").click()
    expect(author.get_by_text("released", exact=True).first).to_be_visible()
    etag, digest = served(author)
    assert (etag != first[0], digest) == (True, smollm.replace(template=good).digest)

    register(author, llama_server(export(author, tiny_gguf, tmp_path / "export"), tmp_path / "export"))
    expect(author.locator(".toolbar .pill")).to_have_text("matches v3", timeout=PATIENCE * 1000)

    open_template(reviewer, NAME)
    reviewer.get_by_role("link", name="Roll back production").click()
    reviewer.get_by_label("Reason").fill("Replies got longer")
    button(reviewer, "Roll back").click()
    expect(reviewer.get_by_text("production is rolled back to v1")).to_be_visible()
    assert served(author) == first
    author.reload()
    expect(author.locator(".toolbar .pill")).to_have_text("still on v3", timeout=PATIENCE * 1000)
    assert "Traceback" not in site.errors


def export(page, weights, folder):
    """Unpacks production's export for llama.cpp, and gives the start command that the page prints."""
    open_template(page, NAME)
    page.get_by_role("link", name="Export v3 for a server").click()
    page.get_by_label("Weights").fill(str(weights))
    button(page, "llama.cpp").click()
    expect(page.locator("#start")).to_contain_text(f"-m {weights}", timeout=PATIENCE * 1000)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download zip").click()
    shutil.unpack_archive(download.value.path(), folder, "zip")
    return page.locator("#start").inner_text()


def register(page, url):
    page.get_by_role("link", name="register the server").click()
    page.get_by_label("Name", exact=True).fill("chat")
    page.get_by_label("URL", exact=True).fill(url)
    page.get_by_label("This server is on a private network").check()
    button(page, "Register and verify").click()


def add_version(screen, source, message):
    screen.write_source(source)
    expect(screen.edited).to_be_visible()
    screen("#save summary").click()
    screen("#save-message").fill(message)
    screen.button("Add version").click()
    screen.page.wait_for_url("**/changes/1/")


def comment_on_the_last_edit(page, text):
    line = page.locator("#source tr.added").last
    line.hover()
    line.get_by_role("button").click()
    page.get_by_label("Comment on this line").fill(text)
    button(page.locator("#source"), "Comment").click()
    expect(page.locator("#source .thread")).to_be_visible()
