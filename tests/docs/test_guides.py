"""Each guide from its first block to its last, with real servers and Chromium. `make pictures` runs these."""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.docs.manual import ROOT
from tests.docs.reader import WINDOW, Reader
from tests.models import TRL_TEMPLATES, trl_templates
from tests.playground.screen import Screen
from tests.programs import require
from tests.site.processes import PATIENCE, eventually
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

SITE, LLAMA, GATEWAY, PLAY = 8000, 8080, 8400, "play"
SMALL = "-c 4096 -np 1 -t 1 --offline"
SLOW = {"timeout": PATIENCE * 1000}


@pytest.fixture
def follow(tmp_path):
    readers = []

    def open_guide(name):
        readers.append(Reader(name, tmp_path))
        return readers[-1]

    yield open_guide
    for reader in readers:
        reader.close()


@pytest.fixture
def page(new_page):
    return new_page(**WINDOW)


@pytest.fixture
def model_gguf(tmp_path, real_gguf):
    require("llama-server")
    (tmp_path / "model.gguf").symlink_to(real_gguf)


@pytest.mark.full
def test_write_and_review_a_template(follow, page, new_page, smollm):
    guide = follow("guide-write.md")
    file = guide.save()
    fixed = file.read_text().replace("assistant '", "assistant\\n'")
    screen = play(guide, page)
    expect(screen.finding("generation-prompt-mismatch")).to_be_visible()
    screen("#output [data-ids]").last.click()
    expect(screen("#following")).to_contain_text("Line 10")
    guide.picture(page, "write-finding.png")
    screen.write_source(fixed)
    expect(screen.checked().findings).not_to_contain_text("generation-prompt-mismatch")
    screen.button(guide.named("Save")).click()
    expect(screen.edited).to_be_hidden()
    assert file.read_text() == fixed
    screen.message(3).fill("Thanks!<|im_end|>")
    expect(screen("#output .neutralized")).to_have_text("<|im_end|>")
    screen("#output [data-line='6']").first.click()
    expect(screen("#toast")).to_be_hidden()
    guide.picture(screen.checked().page, "playground.png")
    page.goto("about:blank")
    guide.run()
    guide.run(status=1)

    start_site(guide, page)
    create_token(guide, page, "Write")
    guide.run()

    reviewer = new_page(**WINDOW)
    create_account(reviewer, invite_a_reviewer(page), "reviewer")
    for each in (page, reviewer):
        each.get_by_role("link", name=guide.named("Changes"), exact=True).click()
        each.get_by_role("link", name="Say what the shop is").click()
        expect(condition(each, "checks")).to_contain_text("No new errors", **SLOW)
    expect(reviewer.locator("#model-sees")).to_contain_text("1 distinct difference", **SLOW)
    expect(button(page, "Release v2")).to_be_disabled()
    guide.picture(reviewer, "review.png")
    reviewer.locator("#review summary").click()
    button(reviewer, guide.named("Approve")).click()
    expect(condition(page, "approvals")).to_contain_text("1 of 1")
    button(page, guide.named("Release v2")).click()
    expect(page.get_by_text("released", exact=True).first).to_be_visible()
    assert served(page)[1] == smollm.replace(template=fixed.rstrip("\n")).digest
    guide.finish()


@pytest.mark.full
def test_serve_it_safely(follow, page, smollm, model_gguf):
    guide = follow("guide-serve.md")
    guide.start(LLAMA, SMALL)
    guide.save()
    guide.run()
    guide.start(GATEWAY)
    assert '"chat.completion"' in guide.run()

    start_site(guide, page)
    create_token(guide, page, "Gateway")
    guide.start(GATEWAY)
    request = guide.take("sh")

    def version():
        return guide.run(script=request).split()[-1]

    assert version() == "1"
    screen = open_in_playground(page, NAME)
    propose(screen, smollm.source.replace("helpful", "careful"), "Be careful")
    button(page, "Release v2").click(**SLOW)
    eventually(lambda: version() == "2")

    page.get_by_role("link", name=guide.named("Servers"), exact=True).click()
    expect(page.locator(".traffic tbody tr")).to_have_count(2, **SLOW)
    expect(page.locator("#gateways .pill.good")).to_have_text("serving", **SLOW)
    expect(page.locator(".traffic tbody tr").first).to_contain_text("100%", **SLOW)
    guide.picture(page, "serve-traffic.png", height=480)
    page.get_by_role("link", name=guide.named("Roll back…")).click()
    page.get_by_label("Reason").fill("Replies got longer")
    button(page, "Roll back").click()
    eventually(lambda: version() == "1")
    page.goto("about:blank")
    guide.stop(SITE)
    assert version() == "1"
    guide.finish()


@pytest.mark.full
def test_find_out_why_a_server_is_wrong(follow, page, model_gguf):
    guide = follow("guide-debug.md")
    guide.start(LLAMA, SMALL)
    guide.run(status=1)
    guide.run()
    command = re.search(r"llama-server \\\n(.*\\\n)*.*", guide.run())[0]
    guide.start(LLAMA, SMALL, script=command, folder="served")
    guide.run()

    screen = play(guide, page)
    screen.tab(guide.named("Token IDs"))
    screen.field("IDs as logged").fill(guide.take("json"))
    expect(screen.notes).to_contain_text("BOS")
    guide.picture(screen.checked().page, "debug-ids.png")
    guide.run()
    guide.finish()


@pytest.mark.full
def test_fine_tune(follow, page):
    guide = follow("guide-fine-tune.md")
    guide.run()
    screen = play(guide, page)
    screen.tab(guide.named("Loss mask"))
    expect(screen("#output [data-trained]").last).to_have_text("<|im_end|>")
    guide.picture(screen.checked().page, "fine-tune-mask.png")
    guide.save()
    guide.run()

    trl_templates()
    guide.settings["PYTHONPATH"] = f"{ROOT}{os.pathsep}{TRL_TEMPLATES.parents[1]}"
    guide.save()
    guide.run()
    guide.run()
    guide.finish()


def play(guide, page):
    guide.start(PLAY, "--no-browser")
    page.goto(guide.printed(PLAY, r"http://\S+"))
    return Screen(page).settled()


def start_site(guide, page):
    guide.start(SITE)
    create_account(page, guide.printed(SITE, r"http://\S+/setup/\S+"))
    open_template(page, NAME)


def create_token(guide, page, scope):
    page.locator(".site-header summary").click()
    page.get_by_role("link", name=guide.named("API tokens")).click()
    page.get_by_label("Name").fill("guide")
    page.get_by_label("Scope").select_option(guide.named(scope).lower())
    button(page, "Create token").click()
    guide.blanks["YOUR_TOKEN"] = page.locator("#secret").inner_text()
