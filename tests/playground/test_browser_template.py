"""The Template card and the toolbar, in Chromium."""

from playwright.sync_api import expect

from rolecall import bundle
from tests.playground.samples import ECHO


def test_a_broken_template_keeps_the_last_good_view(screen):
    before = screen.output.text_content()
    screen.write_source("one\ntwo\n{% if %}\nfour")
    expect(screen.error).to_contain_text("Template line 3")
    expect(screen("#editor .ace_gutter-cell.ace_error")).to_have_text("3")
    assert screen.output.text_content() == before
    screen.write_source("mended")
    expect(screen.output).to_have_text("mended")
    expect(screen.error).to_be_empty()
    expect(screen("#editor .ace_error")).to_have_count(0)


def test_edits_are_marked_discarded_and_brought_back(screen):
    original = screen.source()
    expect(screen.edited).to_be_hidden()
    screen.write_source("changed")
    screen.button("Discard edits").click()
    expect(screen.edited).to_be_hidden()
    assert screen.source() == original
    screen.button("Undo").click()
    expect(screen.output).to_have_text("changed")


def test_opening_the_tabs_changes_nothing_even_with_a_carriage_return(open_screen, add_template, smollm):
    source = f"a\r\n{ECHO}\rb"
    template = add_template("returns", smollm.replace(template=source)).template
    screen = open_screen("/playground/returns/")
    screen.tab("Roles and separators")
    expect(screen("#layout-note")).to_be_visible()
    screen.tab("Settings").tab("Jinja")("#editor").click()
    screen.page.keyboard.type("x")
    expect(screen.edited).to_be_visible()
    screen.page.keyboard.press("Backspace")
    expect(screen.edited).to_be_hidden()
    screen.button("Remove <|im_end|>").click()
    screen.save("No stop")
    assert template.latest_version().sources == {"default": source}


def test_separators_are_typed_with_their_whitespace(screen):
    original = screen.source()
    screen.tab("Roles and separators")
    suffix = screen.field("user suffix")
    expect(suffix).to_have_value("<|im_end|>\\n")
    suffix.fill("")
    suffix.press_sequentially(" \n\\t\\\\n")
    expect(suffix).to_have_value(" \\n\\t\\\\n")
    assert "rim? \n\t\\n<|im_start|>" in screen.prompt()
    assert screen.tab("Jinja").source() != original
    screen.tab("Roles and separators")("#undo-layout").click()
    expect(screen.edited).to_be_hidden()
    assert screen.source() == original


def test_a_role_is_added_to_the_layout(screen):
    screen.tab("Roles and separators").field("New role").fill("critic")
    screen.page.keyboard.press("Enter")
    screen.field("Message 2 role").select_option("critic")
    assert "<|im_start|>critic\nYes" in screen.prompt()


def test_an_approximate_layout_says_what_editing_loses(screen):
    screen.write_source("{% if tools %}{{ tools | tojson }}{% endif %}" + screen.source())
    screen.tab("Roles and separators")
    expect(screen("#layout-note")).to_contain_text("approximate")
    expect(screen("#layout-note")).to_contain_text("tools")


def test_a_model_with_no_template_starts_from_a_preset(open_screen, add_template, gpt2):
    template = add_template("gpt2", gpt2).template
    screen = open_screen("/playground/gpt2/")
    expect(screen("#layout-note")).to_contain_text("no chat template yet")
    expect(screen("#error .notice:not(.error)")).to_contain_text("no chat template yet")
    screen.button("### Human:").click()
    assert "### Human: Do you sell" in screen.prompt()
    screen.save("First template")
    assert template.latest_version().layout.kind == "authored"


def test_named_sources_follow_the_input_or_the_picker(open_screen, add_template, smollm):
    sources = {"default": "plain", "tool_use": "tools", "rag": "documents"}
    template = add_template("named", smollm.replace(template=sources)).template
    screen = open_screen("/playground/named/")
    screen.button("+ Tool").click()
    assert (screen.prompt(), screen.source()) == ("tools", "tools")
    screen("#source-name").select_option("rag")
    assert screen.prompt() == "documents"
    screen.write_source("sources")
    screen.save("Reword")
    assert template.latest_version().sources == sources | {"rag": "sources"}


def test_stops_are_searched_for_and_shown_with_their_text(screen, template):
    screen("#add-stop summary").click()
    screen.field("Stop token").fill("endoftext")
    screen.page.keyboard.press("Enter")
    expect(screen("#stop-chips")).to_contain_text("<|endoftext|>")
    screen("#add-stop-string summary").click()
    screen.field("Stop string").fill("\\nUser: ")
    screen.page.keyboard.press("Enter")
    screen.button("Remove <|im_end|>").click()
    expect(screen.reload()("#stop-chips code")).to_have_text(["<|endoftext|>", "↵User:·"])
    screen.save("Stops")
    assert (template.latest_version().stop_ids, template.latest_version().stop_strings) == ([0], ["\nUser: "])


def test_the_settings_are_edited_and_saved(screen, template):
    screen.write_source("{{ mood }}")
    screen.tab("Settings").field("Default variables").fill('{"mood": "calm"}')
    assert screen.prompt() == "calm"
    screen.field("Loader").select_option("transformers")
    screen.field("Roles").fill("user, critic")
    screen.field("Allow").fill('{"critic": ["<|im_end|>"]}')
    screen.field("Parsers").fill('{"vllm": {"tool": "hermes"}}')
    screen.button("Remove <|endoftext|>").click()
    screen("#add-control summary").click()
    screen.field("Control token").fill("19")
    screen("#add-control [value='19']").click()
    screen.save("Settings")
    new = template.latest_version()
    assert new.parsers == {"vllm": {"tool": "hermes"}}
    assert (new.loader, new.roles, new.allow) == (
        "transformers",
        ["user", "critic"],
        {"critic": ["<|im_end|>"]},
    )
    assert set(new.control_ids) ^ set(new.parent.control_ids) == {0, 19}


def test_saving_opens_the_new_version_and_says_how_to_fetch_it(screen):
    screen.message(1).fill("Kept")
    screen.write_source(ECHO)
    screen.save("Echo")
    screen.page.wait_for_url("**version=2")
    expect(screen("#fetch-command")).to_contain_text(
        "/api/v1/templates/smollm2-135m-instruct/bundle?version=2"
    )
    expect(screen("#saved")).not_to_contain_text("meanwhile")
    expect(screen.edited).to_be_hidden()
    assert screen.prompt().startswith("KeptYes")
    screen("#version-picker summary").click()
    screen("#version-picker a").filter(has_text="production").click()
    expect(screen("#version-picker summary")).to_have_text("v1")
    assert screen.prompt().startswith("<|im_start|>")


def test_saving_after_somebody_else_says_so(screen, open_screen, reviewer):
    screen.write_source("mine")
    other = open_screen(user=reviewer)
    other.write_source("theirs")
    other.save("Theirs")
    assert screen.reload().source() == "mine"
    expect(screen.save("Mine")("#saved")).to_contain_text("reviewer saved v2")


def test_a_refused_save_keeps_the_edit(screen, console):
    console.allow("400")
    screen.write_source("{% if %}")
    screen.page.keyboard.press("ControlOrMeta+s")
    screen.button("Save").click()
    expect(screen("#save .field-error")).to_contain_text("line 1")
    assert screen.reload().source() == "{% if %}"


def test_export_gives_the_saved_bundle_and_the_edited_source(screen, version):
    def download(name):
        screen("#export summary").click()
        with screen.page.expect_download() as started:
            screen("#export").get_by_text(name).click()
        screen.page.keyboard.press("Escape")
        return started.value.path().read_text()

    screen.write_source("edited")
    assert download("Jinja source") == "edited"
    assert bundle.parse(download("Bundle")).to_template().digest == version.digest


def test_a_crammed_source_is_formatted_at_a_click_and_undone(screen):
    original, ids = screen.source(), screen.ids()
    screen.button("Put one tag on each line").click()
    expect(screen("#crammed")).to_be_hidden()
    assert screen.source().startswith("{%- for message in messages %}\n  {%- if loop.first")
    assert screen.ids() == ids
    screen.button("Undo").click()
    expect(screen.edited).to_be_hidden()
    assert screen.source() == original


def test_a_broken_source_is_not_formatted(screen, console):
    console.allow("400")
    screen.write_source("a{% if %}")
    screen.button("Format").click()
    expect(screen("#toast")).to_contain_text("line 1")
    assert screen.source() == "a{% if %}"


def test_the_editor_draws_no_ligatures(screen):
    expect(screen("#editor .ace_string").first).to_have_css("font-variant-ligatures", "none")


def test_enter_picks_the_match_for_all_that_was_typed(screen):
    screen("#add-stop summary").click()
    screen.field("Stop token").press_sequentially("<|endoftext\n")
    expect(screen("#stop-chips code")).to_have_text(["<|im_end|>", "<|endoftext|>"])
