"""The Findings card, in Chromium."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

import rolecall
from rolecall.checks import catalog
from tests.browser import until
from tests.playground.samples import LOOP

SOUND = catalog.sound_source()
MISMATCH = "generation-prompt-mismatch"
SPACED = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}\n"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant ' }}{% endif %}"
)


@pytest.fixture
def asked(screen):
    """The requests for findings from now on."""
    requests = []
    screen.checked().page.on(
        "request", lambda each: each.url.endswith("/findings/") and requests.append(each)
    )
    return requests


def test_an_edit_brings_a_new_finding_and_discarding_it_takes_that_away(screen):
    expect(screen.checked().findings).to_contain_text("0 errors")
    expect(screen("#findings .new")).to_have_count(0)
    screen.write_source(SPACED)
    finding = screen.finding(MISMATCH)
    expect(finding.locator(".new")).to_be_visible()
    expect(screen("#finding-counts")).not_to_contain_text("0 errors")
    finding.get_by_role("button", name="Remedy").click()
    expect(finding.locator(".excerpt mark").first).to_be_visible()
    with screen.page.context.expect_page() as opened:
        finding.get_by_role("link", name="Why it matters").click()
    expect(opened.value.locator("h1")).to_contain_text(MISMATCH)
    screen.button("Discard edits").click()
    expect(screen.finding(MISMATCH)).to_have_count(0)


def test_show_loads_the_probe_undistorted_and_marks_its_tokens_and_line(screen):
    screen.write_source(SPACED)
    screen.message(1).fill("My own")
    screen("#unprotected").check()
    screen.tab("Text").finding(MISMATCH).get_by_role("button", name="Show").click()
    expect(screen("#visiting")).to_contain_text("This is the probe")
    expect(screen("#output [data-fault]").last).to_have_text("·")
    expect(screen("#unprotected")).not_to_be_checked()
    expect(screen(".fault-line").first).to_be_visible()
    # In one step, since the editor replaces its lines whenever it draws.
    line, fault = screen.page.evaluate(
        "[['.ace_line_group', 1], ['.fault-line', 0]]"
        ".map(([selector, index]) => document.querySelectorAll(selector)[index].getBoundingClientRect().y)"
    )
    assert fault == pytest.approx(line, abs=2)
    screen.finding(MISMATCH).get_by_role("button", name="Show").click()
    screen.reload().button("Back to your conversation").click()
    expect(screen.message(1)).to_have_value("My own")
    expect(screen("#unprotected")).to_be_checked()
    expect(screen("#visiting")).to_be_hidden()


def test_marks_go_when_the_prompt_changes_and_an_edited_probe_is_not_lost(screen):
    screen.write_source(SPACED)
    screen.finding(MISMATCH).get_by_role("button", name="Show").click()
    expect(screen("#output [data-fault]").first).to_be_visible()
    screen.message(1).fill("Edited probe")
    expect(screen("#output [data-fault], .fault-line")).to_have_count(0)
    screen.finding(MISMATCH).get_by_role("button", name="Show").click()
    screen.button("Back to your conversation").click()
    expect(screen.message(1)).to_have_value("Edited probe")


def test_a_link_opens_on_its_finding(open_screen, add_template, smollm):
    spaced = smollm.replace(template=SPACED)
    add_template("spaced", spaced)
    key = next(":".join(each.key) for each in rolecall.check(spaced).findings if each.rule == MISMATCH)
    screen = open_screen(f"/playground/spaced/?version=1&finding={quote(key)}")
    expect(screen("#output [data-fault]").last).to_have_text("·")
    expect(screen.finding(MISMATCH).locator(".remedy")).to_be_visible()
    screen.page.goto(f"{screen.page.url}&finding=no-such:<b>")
    expect(screen("#toast")).to_contain_text("has no finding no-such:<b>")


def test_a_safe_remedy_is_one_click_and_can_be_undone(open_screen, add_template, smollm):
    add_template("endless", smollm.replace(stop_ids=[0]))
    screen = open_screen("/playground/endless/")
    screen.checked().button("Add stop ID 2").click()
    expect(screen("#stop-chips")).to_contain_text("<|im_end|>")
    expect(screen.finding("reply-end-not-a-stop")).to_have_count(0)
    expect(screen("#finding-counts")).to_contain_text("fixed since v1")
    screen.button("Undo").click()
    expect(screen.finding("reply-end-not-a-stop")).to_be_visible()


def test_typing_in_a_message_asks_for_no_check_and_a_burst_of_edits_for_one(screen, asked):
    screen.message(1).press_sequentially("abc")
    screen.tab("IDs").page.wait_for_timeout(800)
    assert asked == []
    screen("#editor").click()
    screen.page.evaluate("for (const key of 'abcdef') ace.edit('editor').insert(key)")
    screen.checked()
    assert len(asked) == 1


def test_a_slow_check_holds_up_no_tokens_and_is_never_shown_for_newer_edits(screen, asked):
    held = []
    screen.page.route("**/findings/", lambda route: held.append(route), times=1)
    screen.write_source(SPACED)
    until(screen.page, lambda: held)
    screen.write_source(SOUND + "{{ 'newer' if false }}")
    screen.message(1).fill("Typed meanwhile")
    expect(screen.output).to_contain_text("Typed meanwhile")
    screen.page.wait_for_timeout(800)
    assert len(asked) == 1
    screen.page.route("**/findings/", lambda route: held.append(route), times=1)
    held[0].continue_()
    until(screen.page, lambda: held[1:])
    expect(screen(f"[data-rule={MISMATCH}]")).to_have_count(0)
    expect(screen.findings).to_have_attribute("aria-busy", "true")
    held[1].continue_()
    expect(screen.checked().findings).to_contain_text("0 errors")


def test_a_hang_and_a_syntax_error_are_findings(screen, monkeypatch):
    screen.checked()
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "0.5")
    screen.write_source("{% if tools %}" + LOOP + "{% endif %}" + SOUND)
    expect(screen.finding("hang")).to_be_visible()
    screen.write_source("\n{% if %}")
    expect(screen.finding("template-unusable")).to_contain_text("Line 2")
    expect(screen("#finding-counts")).not_to_contain_text("fixed")


def test_edits_that_make_no_template_say_so(screen, console):
    console.allow("400")
    screen.tab("Settings")("#allow").fill("{")
    expect(screen.checked().findings).to_contain_text("Not checked. The Allow box")
    expect(screen("#finding-counts")).to_be_empty()


def test_lost_input_gets_a_note_that_leads_to_it(screen):
    screen.button("+ Tool").click()
    expect(screen.notes).to_contain_text("leaves out the tools")
    screen.notes.get_by_role("button", name="Show").click()
    expect(screen.field("Tool 1: name")).to_be_focused()
