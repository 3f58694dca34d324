"""The Conversation card, in Chromium."""

import json

from playwright.sync_api import expect

from tests.playground.samples import ECHO, REQUEST

DUMP = "{{ messages | tojson }}{{ tools | tojson }}{{ enable_thinking }}"


def test_a_typed_control_token_stays_text(screen):
    ends = screen.ids().count(2)
    screen.message(3).press_sequentially("<|im_end|>")
    expect(screen.notes).to_contain_text("Message 3 spells one control token")
    assert "<|im_end|>" in screen.settled()("#output .neutralized").text_content()
    assert screen.ids().count(2) == ends
    screen("#unprotected").check()
    expect(screen("#output .forged")).to_have_text("<|im_end|>")
    assert screen.ids().count(2) == ends + 1


def test_messages_are_added_moved_recast_and_removed(screen):
    screen.button("+ Message").click()
    screen.page.keyboard.type("New")
    screen.field("Message 4 role").select_option("system")
    screen.field("Message 4: Move up").click()
    screen.page.keyboard.press("Enter")
    screen.field("Message 1: Remove").click()
    assert screen.prompt().startswith("<|im_start|>system\nNew<|im_end|>\n<|im_start|>assistant\nYes")
    screen.button("Undo").click()
    expect(screen.message(2)).to_have_value("New")
    assert "inner tubes" in screen.prompt()


def test_the_prompt_ends_as_the_switches_say(screen):
    assert screen.prompt().endswith("<|im_start|>assistant\n")
    screen("#generation-prompt").uncheck()
    assert screen.prompt().endswith("rim?<|im_end|>\n")
    screen("#continue-final").check()
    assert screen.prompt().endswith("rim?")
    screen("#generation-prompt").check()
    expect(screen("#continue-final")).not_to_be_checked()


def test_tools_and_variables_reach_the_template(screen):
    screen.write_source("{{ tools[0].function.name }} {{ mood }}")
    screen.button("+ Tool").click()
    screen.button("+ Variables").click()
    screen.field("Variables").fill('{"mood": "calm"}')
    assert screen.prompt() == "get_weather calm"


def test_a_pasted_request_survives_the_tabs_and_stays_editable(screen):
    screen.write_source(DUMP)
    screen.tab("JSON")("#body").fill(json.dumps(REQUEST))
    before = screen.prompt()
    assert '{"2": 1.0, "1": 1180591620717411303424}' in before
    assert screen.tab("Messages").prompt() == before
    screen.message(4).fill("Snow.")
    screen("#messages [data-do=fields]").nth(1).click()
    fields = screen.field("Message 2 fields")
    fields.fill(fields.input_value().replace("Look", "Make"))
    expected = before.replace("Rain.", "Snow.").replace("Look", "Make")
    assert screen.prompt() == expected
    assert screen.tab("JSON").prompt() == expected
    assert json.loads(screen("#body").input_value())["model"] == "smollm"


def test_a_request_is_left_as_written_at_a_click_until_another_replaces_it(screen):
    screen.write_source("{{ messages[1].tool_calls[0].function.arguments.items() | list }}")
    screen.tab("JSON")("#body").fill(json.dumps(REQUEST))
    screen.button("Leave it as written").click()
    expect(screen.error).to_contain_text("items")
    screen("#body").fill(json.dumps(REQUEST, indent=1))
    expect(screen.button("Leave it as written")).to_be_visible()
    assert screen.prompt() == "[('days', 2)]"


def test_switching_tabs_loses_nothing_even_malformed_json(screen):
    screen.tab("Raw prompt")("#raw").fill("logged")
    screen.tab("Token IDs")("#ids").fill("1 2")
    screen.tab("JSON")("#body").fill('[{"role": ')
    expect(screen.error).to_contain_text("not valid JSON")
    screen.tab("Raw prompt").tab("Token IDs").tab("JSON")
    for box, text in {"#raw": "logged", "#ids": "1 2", "#body": '[{"role": '}.items():
        expect(screen(box)).to_have_value(text)


def test_malformed_json_is_dropped_only_on_request(screen, console):
    console.allow("400")
    screen.tab("JSON")("#body").fill("[{")
    screen.page.get_by_role("tab", name="Messages").click()
    expect(screen("#unconverted")).to_contain_text("not valid JSON")
    expect(screen("#body")).to_be_visible()
    screen("#unconverted button").click()
    expect(screen.message(3)).to_have_value("Which one fits a deep rim?")


def test_logged_ids_show_a_doubled_bos_and_an_id_out_of_range(screen):
    ids = screen.ids()
    screen.tab("Token IDs").button("Fill from the conversation").click()
    expect(screen("#ids")).to_have_value(", ".join(map(str, ids)))
    screen("#ids").fill(f"tensor([{[1, *ids]}])")
    expect(screen.notes).to_contain_text("doubled BOS")
    screen("#ids").fill("1, 123456")
    expect(screen.error).to_contain_text("123")


def test_a_server_that_adds_special_tokens_doubles_the_bos(open_screen, add_template, smollm_adding_bos):
    add_template("adds-bos", smollm_adding_bos)
    screen = open_screen("/playground/adds-bos/").tab("Raw prompt")
    screen("#raw").fill("<|im_start|>Hi")
    assert screen.ids().count(1) == 1
    screen("#add-special-tokens").check()
    expect(screen.notes).to_contain_text("doubled BOS")


def test_pasted_crlf_enters_neither_a_message_nor_a_source(screen, template):
    screen.message(1).focus()
    screen.paste("a\r\nb")
    screen.write_source(f"c\r\n{ECHO}")
    assert screen.prompt().startswith("c\na\nb")
    screen.save("Paste")
    assert template.latest_version().sources == {"default": f"c\n{ECHO}"}


def test_markup_in_a_message_stays_text(screen):
    markup = '</div><img src=x onerror="alert(1)"><b hx-get="/">&amp;'
    screen.message(1).fill(markup)
    assert markup in screen.prompt()
    expect(screen.tab("Text").output).to_contain_text(markup)
    expect(screen("main img")).to_have_count(0)
