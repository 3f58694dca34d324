"""Tools, reasoning and missing markers in the Roles and separators tab."""

from playwright.sync_api import expect

from rolecall import PRESETS

WRITTEN = (
    "<think>\nThe stock comes first.\n</think>\n\nOne moment.\n"
    "<call>\nstock\n<arg_key>sizes</arg_key>\n<arg_value>[26, 28]</arg_value>\n</tool_call><|im_end|>"
)


def test_gpt2_gets_tools_and_reasoning_with_no_jinja_and_a_call_is_read_back(open_screen, add_template, gpt2):
    template = add_template("gpt2", gpt2).template
    screen = open_screen("/playground/gpt2/")
    screen.button("ChatML").click()
    screen.field("Tool calls").select_option(label="A tag for each argument")
    warning = screen("#layout-parts .notice")
    screen("#layout-reasoning").select_option(label="Dropped at the next question")
    expect(warning).to_contain_text("prefix is not stable")
    screen("#layout-reasoning").select_option(label="Kept in every reply")
    expect(warning).to_be_hidden()
    expect(screen.field("Call prefix")).to_have_count(0)
    screen("#layout-parts summary").click()
    screen.field("Call prefix").fill(r"<call>\n")
    expect(screen("#missing-markers .marker-list")).to_contain_text("<call> </tool_call> <arg_key>")
    expect(screen("#marker-stop")).to_contain_text("<|im_end|> ends a reply")
    screen.button("Add the markers and save").click()
    expect(screen("#saved")).to_be_visible()

    saved = template.latest_version().to_template()
    assert (saved.authored_layout.tools.calls, saved.authored_layout.reasoning.keep) == ("tags", "all")
    assert saved.eos_id == saved.vocabulary.id_of("<|im_end|>") == saved.stop_ids[0]
    assert saved.vocabulary.id_of("<think>") in saved.control_ids
    expect(screen.settled().field("Tool calls")).to_have_value("tags")
    expect(screen("#missing-markers")).to_have_attribute("aria-busy", "false")
    expect(screen("#missing-markers")).to_be_hidden()
    expect(screen.edited).to_be_hidden()

    screen.button("Read a reply").click()
    screen.field("Reply as logged").fill(WRITTEN)
    expect(screen("#reply .reply-pieces [data-part=name]")).to_have_text("stock")
    expect(screen("#reply .reply-pieces [data-part=reasoning]")).to_contain_text("stock")
    screen.button("Add to the conversation").click()
    expect(screen.output).to_contain_text("<arg_value>")
    assert WRITTEN in screen.checked().prompt()


def test_with_no_site_the_command_stands_in_place_of_the_button(screen):
    screen.page.evaluate("import('/static/playground/js/page.js').then(({ page }) => { page.local = true; })")
    screen.tab("Roles and separators")("#layout-reasoning").select_option("all")
    expect(screen("#markers-local pre")).to_contain_text("--add-control '<think>' --add-control '</think>'")
    expect(screen.checked()("#add-markers")).to_be_hidden()


def test_a_reply_that_no_marker_ends_gets_a_stop_string(post, template, signed_in):
    edits = {"layout": PRESETS["### Human:"].model_dump() | {"tools": {}}}
    assert post("add_markers", edits=edits).json()["version"] == 2
    version = template.latest_version()
    assert version.stop_strings == ["\n### Human:"]
    assert "a line of JSON for each" in signed_in.get(version.get_absolute_url()).text
    assert "no layout with a marker" in post("add_markers", to=version).json()["error"]
