"""`rolecall play`, as a real process with a real browser."""

import os
import signal
from contextlib import contextmanager

import httpx
from playwright.sync_api import expect

import rolecall
from tests.models import SMOLLM
from tests.playground.screen import Screen
from tests.playground.test_browser_workbench import faults_of
from tests.site.processes import ROLECALL, Command


@contextmanager
def playing(folder, *words):
    """The settings of a site must not matter."""
    settings = {"ROLECALL_HOME": str(folder / "home"), "DATABASE_URL": "postgres://nowhere.invalid/none"}
    command = Command(
        [ROLECALL, "play", *words, "--port", "0", "--no-browser", "--json"],
        os.environ | settings,
        folder / "log",
    )
    try:
        yield command.ready().started["url"]
        assert (command.stop(signal.SIGINT), command.errors, command.home.exists()) == (0, "", False)
    finally:
        command.close()


def test_it_follows_the_file_and_saves_it_back(tmp_path, page, console):
    file = tmp_path / "chat.jinja"
    with playing(tmp_path, SMOLLM, "--template", file) as link:
        root = link.partition("?")[0]
        paths = ("", "?token=wrong", "static/registry/theme.css", "healthz")
        assert [httpx.get(root + each).status_code for each in paths] == [403, 403, 403, 200]
        assert httpx.get(link, headers={"Host": "page.example"}).status_code == 400
        page.goto(link)
        screen = Screen(page).checked()
        assert ("SmolLM" in screen.prompt(), faults_of(screen)) == (True, [])

        file.write_bytes(b"From the editor\r\n{{ messages[0].content }}")
        expect(screen.output).to_contain_text("From the editor")
        screen.settled().write_source("Mine\n{{ messages[1].content }}")
        expect(screen.output).to_contain_text("Mine")
        file.write_bytes(b"Theirs\r\n")
        expect(screen("#file-changed")).to_be_visible()
        console.allow("status of 409")
        screen.button("Save").click()
        expect(screen("#save-file")).to_contain_text("has changed since")
        assert file.read_bytes() == b"Theirs\r\n"
        screen.button("Overwrite it").click()
        expect(screen("#toast")).to_contain_text("saved in chat.jinja")
        assert file.read_bytes() == b"Mine\r\n{{ messages[1].content }}"
        expect(screen.tab("Against start")("#difference")).to_contain_text("changes")
        page.close()


def test_a_stop_that_the_file_cannot_hold_leaves_in_a_bundle(tmp_path, page):
    with playing(tmp_path, SMOLLM, "--template", "chat.jinja") as link:
        page.goto(link)
        screen = Screen(page).checked()
        screen.write_source("{% for m in messages %}{{ m.content }}<|endoftext|>{% endfor %}")
        screen.checked().findings.get_by_role("button", name="Add stop ID 0").first.click()
        expect(screen("#finding-counts")).to_contain_text("fixed since the last save")
        screen.settled().button("Save").click()
        expect(screen("#toast")).to_contain_text("cannot hold your stops")
        with page.expect_download() as started:
            screen.button("Export a bundle").click()
        started.value.save_as(tmp_path / "bundle.json")
        kept = rolecall.load(tmp_path / "bundle.json")
        assert (kept.source, sorted(kept.stop_ids)) == ((tmp_path / "chat.jinja").read_text(), [0, 2])
        page.close()


def test_a_jinja_file_needs_no_tokenizer(tmp_path, page):
    (tmp_path / "chat.jinja").write_text("{{ bos_token }}\n{{ messages[0].content }}")
    with playing(tmp_path, "chat.jinja") as link:
        page.goto(link)
        screen = Screen(page).checked()
        expect(screen("#output .user")).to_have_text("Do·you·sell·inner·tubes·for·700×28c?")
        expect(screen("#count")).to_have_text("48 characters")
        expect(screen.findings).to_contain_text("A check needs the tokenizer")
        page.close()
