"""The token view, in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.playground.samples import INJECTION

LINES = "{% for message in messages %}\n{{ message.content }}\n<|im_end|>\n{% endfor %}"
STYLE = """nodes => nodes.map((node) => {
    const style = getComputedStyle(node);
    return [style.textDecorationLine, style.textDecorationStyle, style.fontWeight, style.boxShadow].join();
})"""


def line_of_caret(screen):
    return screen.page.evaluate("ace.edit('editor').getCursorPosition().row + 1")


def test_hover_gives_id_and_origin_and_a_click_goes_there(screen):
    screen.write_source(LINES)
    end = screen.settled().tab("Settings")("#output .control i").first
    end.hover()
    expect(screen("#tooltip")).to_contain_text("2 · control · stop token")
    expect(screen("#tooltip")).to_contain_text("written by template line 3")
    end.click()
    expect(screen("#editor textarea")).to_be_focused()
    assert line_of_caret(screen) == 3
    screen.tab("JSON")("#output .assistant i").first.click()
    expect(screen.message(2)).to_be_focused()


def test_the_keyboard_reaches_tokens_and_their_origins(screen):
    screen.write_source(LINES)
    screen.settled()("#view-tabs [value=tokens]").focus()
    for key in ("Tab", "ArrowRight"):
        screen.page.keyboard.press(key)
    expect(screen("#tooltip b")).to_have_text(str(screen.ids()[1]))
    for key in ("ArrowDown", "ArrowDown"):
        screen.page.keyboard.press(key)
    expect(screen("#tooltip")).to_contain_text("message 2 (assistant), at messages[1].content")
    screen.page.keyboard.press("Enter")
    expect(screen.message(2)).to_be_focused()


def test_the_editor_is_no_keyboard_trap(screen):
    screen("#editor").click()
    screen.page.evaluate("new Promise((done) => setTimeout(done))")  # Ace takes the focus again in a timer.
    for key in ("Escape", "Tab"):
        screen.page.keyboard.press(key)
    expect(screen.button("Put one tag on each line")).to_be_focused()
    expect(screen.edited).to_be_hidden()


def test_tab_walks_the_whole_page(screen):
    screen("#template-picker summary").focus()
    for _ in range(60):
        screen.page.keyboard.press("Tab")
        if screen.page.evaluate("document.activeElement.id") == "unprotected":
            break
    expect(screen("#unprotected")).to_be_focused()


def test_colour_is_never_the_only_cue(screen):
    roles = ["system", "developer", "user", "assistant", "tool", "critic"]
    messages = [{"role": role, "content": f"a {INJECTION}"} for role in roles]
    screen.write_source("a {{ x }}\n" + LINES)
    screen.tab("JSON")("#body").fill(json.dumps({"messages": messages, "chat_template_kwargs": {"x": "b"}}))
    shapes = screen.settled()("#legend i").evaluate_all(STYLE)
    assert len(shapes) == len(set(shapes)) == 10


def test_whitespace_and_partial_characters_are_visible(screen):
    screen.message(1).fill("a\t   b\x1b\n𓀀")
    for mark in ("→", "·", "U+001B", "↵", "\\xf0"):
        expect(screen("#output .user").first).to_contain_text(mark)


def test_each_view_is_shown_and_copied(screen):
    assert screen.copied() == screen.prompt()
    expect(screen.tab("IDs")("#output i").first).to_have_text("1<|im_start|>")
    expect(screen("#copy")).to_have_text("Copy")
    assert json.loads(screen.copied()) == screen.ids()
    assert screen.tab("Text").output.text_content() == screen.prompt()
    screen.field("Hide them").check()
    expect(screen.output).not_to_contain_text("<|im_start|>")
    expect(screen("#copy")).to_have_text("Copy")
    assert screen.copied() == screen.output.text_content()
    screen.write_source("<|im_start|>a<|endoftext|>b<|im_end|>")
    screen.field("Hide BOS and EOS").check()
    expect(screen.output).to_have_text("a<|endoftext|>b")


def test_a_keystroke_in_a_long_prompt_redraws_only_its_own_part(screen):
    screen.message(1).focus()
    screen.paste("A line of some words.\n" * 4600)
    expect(screen.output).to_contain_text("some words")
    screen("#messages .content").last.focus()
    screen.settled().output.evaluate("it => (it.scrollTop = it.scrollHeight)")
    expect(screen.output).to_contain_text("deep rim")
    screen.settled()("#output .chunk > *").evaluate_all("runs => runs.forEach((run) => (run.seen = true))")
    screen("#messages .content").last.press("x")
    assert (
        screen.settled()("#output .chunk").evaluate_all(
            "all => all.filter((c) => c.firstChild && !c.firstChild.seen).length"
        )
        == 1
    )


def test_dark_mode_reaches_the_editor_and_the_tokens(open_screen):
    screen = open_screen(color_scheme="dark")
    for selector in ("#editor .ace_line", "#output .user i"):
        expect(screen(selector).first).to_have_css("color", re.compile(r"^rgb\(2\d\d,"))


@pytest.mark.parametrize("tab", ["Jinja", "Roles and separators", "Settings", "JSON", "Text"])
def test_a_narrow_window_does_not_scroll_sideways(open_screen, tab):
    screen = open_screen(viewport={"width": 360, "height": 740})
    screen.message(1).fill("x" * 300 + INJECTION)
    screen.tab(tab).page.wait_for_load_state("networkidle")
    assert screen.page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_empty_view_says_so(screen):
    expect(screen("#blank")).to_be_hidden()
    expect(screen.tab("Token IDs")("#blank")).to_be_visible()
    screen("#ids").fill("1")
    expect(screen("#blank")).to_be_hidden()
