"""Proposing, revising and merging a change, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from registry.models import Change
from registry.review.operations import changes
from registry.review.queries import anchors
from registry.versions.operations import diffs

pytestmark = pytest.mark.django_db(transaction=True)

SCRIPT = "<img src=x onerror=alert(1)>"


def submit(screen, menu, button):
    screen(f"{menu} summary").click()
    screen.button(button).click()


def arrives_at_the_change(screen):
    expect(screen.page).to_have_url(re.compile(r"/changes/\d+/$"))
    return Change.objects.get(pk=screen.page.url.split("/")[-2])


@pytest.fixture
def conflicted(version, propose, release):
    """The change and production each rewrote two places of the source, and set one variable."""
    source = version.sources["default"].replace("{% endfor %}", "{% endfor %}{#\r\n#}")

    def edit(word, note):
        return {"template": source.replace("helpful", word) + f"{{# {note} #}}", "variables": {"tone": word}}

    release(first := propose(template=source))
    ours = propose("Be careful", first.head, **edit("careful", "ours"))
    release(propose("Be brief", first.head, **edit(SCRIPT, "theirs")))
    return ours


def test_edits_are_proposed_and_a_refused_form_keeps_what_was_typed(screen, version, console):
    console.allow("400")
    source = version.sources["default"].replace("helpful", "careful")
    screen.write_source(source)
    screen("#propose summary").click()
    expect(screen.field("Name of the new label")).to_have_count(0)
    screen.field("Label").select_option(label="A new label…")
    for label, text in {"Title": SCRIPT, "Name of the new label": "v3", "Description": "Why\nnot"}.items():
        screen.field(label).fill(text)
    screen.button("Open change").click()
    expect(screen("#propose .field-error")).to_contain_text("would be taken for a version")
    screen.field("Name of the new label").fill("staging")
    screen.button("Open change").click()
    change = arrives_at_the_change(screen)
    assert (change.title, change.label, change.description) == (SCRIPT, "staging", "Why\nnot")
    assert (change.base, change.head.sources["default"]) == (version, source)

    screen.page.goto(screen.page.url.split("/changes/")[0] + "/playground/")
    screen("#standing").get_by_role("link", name=SCRIPT).click()
    expect(screen("#in-change")).to_contain_text(SCRIPT)
    screen.settled().write_source(source + "!")
    submit(screen, "#save", "Add version")
    assert arrives_at_the_change(screen).head.sources["default"] == source + "!"
    assert change.versions.count() == 2


def test_an_edit_of_a_head_that_has_moved_stays_and_can_be_carried_over(
    open_screen, change, reviewer, console
):
    console.allow("409")
    screen = open_screen(f"/playground/?change={change.pk}")
    source = screen.source() + "!"
    screen.write_source(source)
    changes.revise(change, change.head, change.head.to_template().replace(stop_strings=["END"]), reviewer)
    submit(screen, "#save", "Add version")
    expect(screen("#save .field-error")).to_contain_text("is now at v3")
    assert screen.source() == screen.reload().source() == source
    expect(screen("#standing")).to_contain_text("is now at v3")
    submit(screen, "#save", "Add version")
    screen.button("Merge my edits into its latest version").click()
    head = arrives_at_the_change(screen).head
    assert (head.number, head.sources["default"], head.stop_strings) == (4, source, ["END"])


def test_a_link_to_a_difference_opens_its_example_against_the_base(open_screen, change, propose, release):
    release(propose())
    group = diffs.between(change.base, change.head).groups[0]
    screen = open_screen(f"/playground/?change={change.pk}&difference={anchors.key_of(group)}")
    expect(screen("#visiting")).to_contain_text(group.example)
    expect(screen.page.get_by_role("tab", name="Against base")).to_have_attribute("aria-selected", "true")
    expect(screen("#difference dt")).to_have_text(["v1", "v2"])
    screen.page.goto(screen.page.url + "&difference=gone")
    expect(screen("#toast")).to_contain_text("no longer has that difference")


def test_conflicts_are_resolved_side_by_side_to_the_exact_text(open_screen, conflicted):
    expected = conflicted.head.sources["default"].replace("careful", SCRIPT)
    screen = open_screen(f"/playground/?change={conflicted.pk}&merge")
    expect(screen("#conflicts-left")).to_have_text("2 left in the source")
    expect(screen("#editor .conflict-theirs").first).to_be_visible()
    expect(screen.error).to_contain_text("Choose a side")
    expect(screen("#save form .primary")).to_be_disabled()
    screen.button("Keep production (v4)").first.click()
    expect(screen("#field-conflicts code")).to_have_text(['"careful"', f'"{SCRIPT}"'])
    with screen.page.expect_navigation():
        screen.page.get_by_role("radio", name="Keep production (v4)").click()
    screen.button("Keep this change (v3)").click()
    expect(screen.output).to_contain_text("onerror")
    submit(screen, "#save", "Update change")
    change = arrives_at_the_change(screen)
    assert (change.base.number, change.head.variables) == (4, {"tone": SCRIPT})
    assert change.head.sources["default"] == expected
    assert "\r\n" in expected


def test_a_viewer_can_play_and_is_told_that_nothing_can_be_saved(open_screen, viewer):
    screen = open_screen(user=viewer)
    screen.write_source("{{ messages[0].content }}!")
    expect(screen.output).to_contain_text("!")
    expect(screen("#standing")).to_contain_text("a viewer cannot save")
    expect(screen("#save, #propose, #share, #save-case").filter(visible=True)).to_have_count(0)
