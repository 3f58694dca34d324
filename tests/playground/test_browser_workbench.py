"""The workbench in Chromium, with a 300-line template and a long transcript."""

import json

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.browser import until
from tests.pages.tour import AUDIT, LOOKS
from tests.playground.samples import REQUEST
from tests.replies.written import template_of

LAPTOP = {"width": 1280, "height": 800}
WORD_AT = """([line, word]) => {
    const editor = ace.edit("editor");
    const column = editor.session.getLine(line - 1).indexOf(word) + 1;
    const { pageX, pageY } = editor.renderer.textToScreenCoordinates(line - 1, column);
    return [pageX, pageY + 8];
}"""


def transcript(calls):
    def tool(number):
        function = {"name": f"tool_{number}", "description": "Looks it up. " * (60 if number == 27 else 8)}
        return {
            "type": "function",
            "function": function | {"parameters": {"type": "object", "properties": {}}},
        }

    messages = [{"role": "user", "content": "Plan the crossing."}]
    for number in range(calls):
        call = {"type": "function", "function": {"name": f"tool_{number % 40}", "arguments": {"day": number}}}
        result = f"Tide {number} is high at six, and the wind is west. " * 70 + "<|end|>" * (number == 61)
        messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": result}]
    return {"messages": messages, "tools": list(map(tool, range(40)))}


@pytest.fixture
def bench(open_screen, add_template):
    add_template("gpt-oss", template_of("gptoss"))
    return open_screen("/playground/gpt-oss/", viewport=LAPTOP)


def pasted(screen, body):
    screen.tab("JSON").field("Request body").click()
    screen.paste(json.dumps(body))
    screen.settled().tab("Messages")
    expect(screen("#conversation")).to_have_attribute("aria-busy", "false")
    return screen


def faults_of(screen):
    screen.checked().page.evaluate(AXE_SCRIPT)
    found = []
    for window, scheme, rules in LOOKS.values():
        screen.page.set_viewport_size(window)
        screen.page.emulate_media(color_scheme=scheme)
        found += screen.settled().page.evaluate(AUDIT, [None, rules])
    return found


def test_from_a_wrong_token_to_its_line_and_on_to_the_diff(bench):
    lines = bench.source().split("\n")
    assert (
        bench.page.evaluate("(e => e.getLastVisibleRow() - e.getFirstVisibleRow())(ace.edit('editor'))") >= 25
    )
    bench(
        "#output i",
    ).filter(has_text="Knowledge").first.click()
    line = next(number for number, text in enumerate(lines, 1) if "Knowledge cutoff" in text)
    expect(bench("#following")).to_contain_text(f"Line {line} wrote this")
    bench.page.keyboard.press("End")
    for _ in range(len(lines[line - 1].partition("2024")[2])):
        bench.page.keyboard.press("ArrowLeft")
    bench.press("Backspace").press("5").tab("Against production")
    expect(bench("#difference")).to_contain_text(f"template line {line}")
    assert "cutoff: 2025" in bench.prompt()

    bench.tab("Tokens")("#output .user i").last.click()
    line = next(number for number, text in enumerate(lines, 1) if "<|start|>user<|message|>" in text)
    expect(bench("#following")).to_contain_text(f"Line {line} wrote this, 2 of 2 · from message 3")
    expect(bench(".ace_gutter-cell").filter(has_text=str(line))).to_contain_text("×2")
    expect(bench(".unrun").filter(has_text="to=assistant")).to_be_visible()
    bench.page.mouse.move(*bench.page.evaluate(WORD_AT, [line - 1, "role"]))
    expect(bench("#values")).to_contain_text("message.role = 'user'The condition is true")


def test_a_long_transcripts_costliest_tool_and_spelled_token(bench):
    pasted(bench, transcript(100))
    assert (
        int(bench("#total strong").text_content().replace(",", ""))
        > 100_000
        > 8000
        > bench("#output i").count()
    )
    expect(bench("#costliest")).to_have_text("costliest: tool_27")
    spelled = bench("#messages .count").filter(has_text="spells 1")
    expect(spelled).to_have_attribute("data-count", "messages[124]")
    spelled.click()
    expect(bench("#output [data-found=current]").first).to_be_in_viewport()
    bench("#find").fill("west. <|end|>")
    expect(bench("#output .neutralized [data-found=current]").first).to_be_in_viewport()
    bench.output.evaluate("it => (it.scrollTop = it.scrollHeight)")
    expect(bench.output).to_contain_text("Tide·99")
    assert bench.copied().count("is high at six") == 7000
    assert faults_of(bench) == []


def test_a_long_message_and_its_tokens_lead_to_each_other(bench):
    lines = ["🌊 The tide is high.\n" * 1500, "<|end|>", "🌊 The tide is high.\n" * 1500, "Walrus"]
    others = [[{"type": "text", "text": "In parts"}], "First\r\nSecond line", *["Short"] * 10]
    texts = ["".join(lines), *others]
    pasted(bench, {"messages": [{"role": "user", "content": each} for each in texts]})
    expect(bench("[data-do=unfold]").nth(1)).to_have_text("In parts")
    expect(bench("[data-do=unfold]").nth(2)).to_have_text("First Second line")

    def selected(text, before):
        where = "it => [it.value.slice(it.selectionStart, it.selectionEnd), it.selectionStart]"
        wanted = [text, len(before.encode("utf-16-le")) // 2]
        until(bench.page, lambda: bench("#messages textarea:focus").evaluate(where) == wanted)

    bench("[data-spelled]").click()
    expect(bench("#output .neutralized [data-found=current]").first).to_be_in_viewport()
    selected("<|end|>", lines[0])
    box = bench("#messages textarea:focus")
    assert 0.49 < box.evaluate("it => it.scrollTop / it.scrollHeight") < 0.51

    bench("#output .neutralized + .user i").filter(has_text="tide").first.click()
    selected(" tide", "".join(lines[:2]) + "🌊 The")
    expect(bench("#output .chosen")).to_have_text("tide")

    box.press("Control+End")
    expect(bench("#output i").filter(has_text="rus").first).to_be_in_viewport()
    bench("#output i").filter(has_text="Second").click()
    selected("Second", '{\n  "content": "First\\r\\n')


def test_a_prompt_of_few_tokens_and_many_lines_follows_the_caret_line_by_line(bench):
    content = "First\n" + "a\n" * 60 + "Middle\n" + "a\n" * 200 + "Last"
    pasted(bench, {"messages": [{"role": "user", "content": content}]})
    box = bench("#messages textarea").first

    def token(text):
        return bench("#output i").filter(has_text=text).first

    box.press("Control+End")
    expect(token("Last")).to_be_in_viewport()
    box.press("Control+Home")
    expect(token("First")).to_be_in_viewport()
    expect(token("Middle")).not_to_be_in_viewport()
    for _ in range(62):
        box.press("ArrowDown")
    expect(token("Middle")).to_be_in_viewport()


def test_a_search_reaches_its_token_after_the_text_has_changed_its_height(bench):
    pasted(bench, {"messages": [{"role": "user", "content": "1 " * 30_000}]})
    lines = [f"{'extraordinary ' * 800}{'Needle' * (number == 20)}\n" for number in range(30)]
    pasted(bench, {"messages": [{"role": "user", "content": "".join(lines)}]})
    bench("#find").fill("Needle")
    expect(bench("#following")).to_contain_text("Found once")
    expect(bench.settled()("#output [data-found=current]").first).to_be_in_viewport()


def test_tools_calls_and_reasoning_are_edited_as_fields_and_numbers_keep_their_spelling(screen):
    screen.write_source(
        "{{ tools | tojson }}{{ messages[1].reasoning_content }}{{ messages[1].tool_calls | tojson }}"
    )
    pasted(screen, REQUEST)
    screen.field("Message 2: reasoning").fill('Say "hi".')
    screen.field("Message 2, call 1, argument 1: value").fill("3.0")
    screen.button("Add an argument to Message 2, call 1").click()
    screen.field("Message 2, call 1, argument 2: name").fill("city")
    screen.field("Message 2, call 1, argument 2: value").fill("Bern")
    screen("#tool-list summary").click()
    screen.button("Add a parameter to Tool 1").click()
    screen.field("Tool 1, parameter 1: required").check()
    screen.field("Tool 1, parameter 1: name").fill("days")
    schema = (
        f'{{"2": 1.0, "1": {2**70}, "properties": {{"days": {{"type": "string"}}}}, "required": ["days"]}}'
    )
    assert all(each in screen.prompt() for each in (schema, 'Say "hi".', '{"days": 3.0, "city": "Bern"}'))
    assert faults_of(screen) == []


def test_a_field_never_changes_text_by_itself(screen):
    screen.write_source("{{ messages[0].tool_calls[0].function.arguments | tojson }}")
    call = {"function": {"name": "f", "arguments": {"city": "a\r\nb", "day": 1}}}
    pasted(screen, {"messages": [{"role": "assistant", "tool_calls": [call]}]})
    expect(screen.field("Message 1, call 1, argument 1: value")).not_to_be_editable()
    name = screen.field("Message 1, call 1, argument 2: name")
    name.select_text()
    name.press_sequentially("city")
    assert "“city” is taken" in name.evaluate("it => it.validationMessage")
    name.press("Tab")
    expect(name).to_have_value("day")
    assert screen.prompt() == '{"city": "a\\r\\nb", "day": 1}'


def test_typing_goes_to_what_was_just_added_and_a_values_type_is_shown(screen):
    screen.write_source("{{ messages[1].tool_calls[0].function.arguments | tojson }}")
    screen.button("Message 2: add a call").click()
    screen.field("Message 2, call 1, argument 1: name").fill("town")
    screen.button("Add an argument to Message 2, call 1").click()
    screen.page.keyboard.type("zip")
    screen.press("Tab").page.keyboard.type("10115")
    assert screen.prompt() == '{"town": "Bern", "zip": 10115}'
    kind = screen('[title="Message 2, call 1, argument 2: switch between text and JSON"]')
    for shown, written in (("number", '"10115"}'), ("text", " 10115}")):
        expect(kind).to_have_text(shown)
        kind.click()
        assert screen.prompt().endswith(written)


def test_a_result_keeps_up_with_the_id_of_its_call(screen):
    screen.write_source("{% for m in messages[1:] %}{{ m.tool_call_id }},{% endfor %}")
    calls = [{"id": each, "function": {"name": "f", "arguments": {}}} for each in ("a", "ab")]
    results = [{"role": "tool", "tool_call_id": each, "content": "Done."} for each in ("a", "ab")]
    pasted(screen, {"messages": [{"role": "assistant", "tool_calls": calls}, *results]})
    screen.field("Message 1, call 1: ID").press("End")
    screen.page.keyboard.type("bc")
    assert screen.prompt() == "abc,ab,"
    expect(screen.field("Message 2: tool_call_id")).to_have_value("abc")


@pytest.mark.parametrize("is_left_at_once", [True, False])
def test_what_is_typed_into_a_long_conversation_is_kept(screen, is_left_at_once):
    pasted(screen, {"messages": [{"role": "user", "content": each} for each in ("Tide. " * 30_000, "And")]})
    screen.field("Message 2").press("End")
    screen.page.keyboard.type(" the wind?")
    if is_left_at_once:
        screen.page.reload()
        expect(screen.field("Message 2")).to_have_value("And the wind?")
    screen.page.wait_for_function("() => JSON.stringify(localStorage).includes('And the wind?')")


def test_the_search_of_a_long_prompt_needs_no_click_and_stays_when_emptied(screen):
    pasted(screen, {"messages": [{"role": "user", "content": "The tide is high. " * 1000}]})
    for query in ("tide", ""):
        screen("#find").fill(query)
        expect(screen.settled()("#find")).to_be_visible()


def test_completion_panes_and_comparing(screen):
    screen.write_source("{% for m in messages %}{% endfor %}")
    for typed in ("<|im_st", "{{ add_gen", " | uppe", " }}{{ messages[0].conte"):
        screen.page.keyboard.type(typed)
        expect(screen(".ace_autocomplete")).to_be_visible()
        until(screen.page, lambda: screen(".ace_autocomplete .ace_line").count() == 1)
        screen.page.keyboard.press("Tab")
    assert screen.source().endswith("%}<|im_start|>{{ add_generation_prompt | upper }}{{ messages[0].content")
    screen.page.keyboard.type(" }}")

    width = screen("#template").bounding_box()["width"]
    screen("[data-size=second]").press("ArrowRight")
    assert screen("#template").bounding_box()["width"] > width
    screen.tab("Compare").field("Another template or version").fill("@production")
    screen.press("Enter")
    expect(screen("#beside thead")).to_contain_text("smollm2-135m-instruct v1")
    expect(screen("#template")).to_be_hidden()
    expect(screen("#beside tbody")).to_contain_text("No tokens of its own")
    assert faults_of(screen) == []


def test_the_total_changes_colour_past_the_limit(screen):
    total = screen("#total strong")
    expect(total).to_be_visible()
    usual = total.evaluate("it => getComputedStyle(it).color")
    screen.field("Context limit, in tokens").fill("10")
    screen.press("Tab")
    expect(total).not_to_have_css("color", usual)
