"""What the registry's pages do with scripts, in Chromium."""

import pytest
from playwright.sync_api import expect

from registry.models import Run
from registry.runs.operations import runs
from registry.versions.operations import cases, imports
from registry.versions.operations.templates import fork
from tests.browser import sign_in

TEMPLATE = "/templates/smollm2-135m-instruct/"


@pytest.fixture
def visit(page, live_server, author):
    sign_in(page, live_server.url, author)
    return lambda path: page.goto(live_server.url + path)


def test_the_list_narrows_as_you_type(page, visit, version, author):
    fork(version, "support-bot", author)
    visit("/templates/")
    page.get_by_label("Search templates").fill("SUPPORT")
    expect(page.locator("#results .name")).to_have_text(["support-bot"])
    page.reload()
    expect(page.locator("#results .name")).to_have_text(["support-bot"])


def test_picking_another_version_updates_the_comparison(page, visit, edit):
    edit(template="second")
    edit(template="third")
    visit(f"{TEMPLATE}compare/")
    expect(page.locator(".diff .added")).to_have_text("1+third")
    page.get_by_label("To", exact=True).select_option("v2")
    expect(page.locator(".diff .added")).to_have_text("1+second")


def test_findings_arrive_without_a_reload_and_lead_to_their_rule(
    page, visit, spaced, case, version, author, run_checks
):
    cases.pin(case, version, author)
    visit(spaced.get_absolute_url())
    expect(page.locator("#checks .card-header")).to_contain_text("checking")
    run_checks()
    finding = page.locator("[data-rule=generation-prompt-mismatch]")
    expect(finding.locator("mark")).to_have_text(["·"])
    expect(finding.locator("mark")).to_have_css("outline-style", "solid")
    expect(page.locator("#capabilities")).to_contain_text("System role")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Re-pin refund to v2").click()
    expect(page.locator("#cases")).to_contain_text("pinned from v2")
    run_checks()
    expect(page.locator("#cases")).to_contain_text("v2 matches")
    finding.get_by_role("link", name="generation-prompt-mismatch", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("generation-prompt-mismatch")


def test_show_and_a_case_open_in_the_playground(page, visit, spaced, case, run_checks):
    run_checks()
    visit(spaced.get_absolute_url())
    page.get_by_role("link", name="Show generation-prompt-mismatch").click()
    expect(page.get_by_text("This is the probe")).to_contain_text("single turn")
    visit(spaced.get_absolute_url())
    page.get_by_role("link", name="refund", exact=True).click()
    expect(page.locator("#output")).to_contain_text("Refund")


def test_the_list_follows_a_check_and_keeps_its_search(page, visit, spaced, author, run_checks):
    fork(spaced, "support-bot", author)
    visit("/templates/?q=support")
    expect(page.locator(".state")).to_have_text(["checking"])
    run_checks()
    expect(page.locator(".state")).to_contain_text(["1 error"])
    expect(page.locator("#poll[hx-get]")).to_have_count(0)


def test_a_comparison_fills_in_its_tokens_and_its_checks(page, visit, spaced, run_checks):
    visit(f"{TEMPLATE}compare/")
    expect(page.locator("#model-sees mark")).to_have_text(["↵", "·"])
    run_checks()
    expect(page.locator("#checks")).to_contain_text("1 new error")
    page.get_by_label("To", exact=True).select_option("v1")
    expect(page.locator("#model-sees .pill")).to_have_text("Same")


def test_a_comparison_says_when_its_tokens_cannot_be_loaded(page, visit, spaced, console):
    console.allow("502")
    page.route("**/compare/tokens/*", lambda route: route.fulfill(status=502))
    visit(f"{TEMPLATE}compare/")
    expect(page.locator("#model-sees")).to_contain_text("could not be loaded")


def test_an_upload_sends_the_last_checkpoint_and_names_what_it_skips(page, visit, tmp_path):
    kept = ["tokenizer.json", "additional_chat_templates/rag.jinja"]
    paths = [f"checkpoint-1000/{name}" for name in (*kept, "model.safetensors", "my_template.jinja")]
    for path in (*paths, "checkpoint-500/config.json"):
        (tmp_path / "run" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "run" / path).write_text(path)
    visit("/import/files/")
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "run")
    expect(page.get_by_text("Skipped:")).to_contain_text("my_template.jinja")
    page.get_by_role("button", name="Import").click()
    page.wait_for_url("**/runs/*/")
    sent = imports.uploaded_files(Run.objects.get()).files
    assert sent == {name: f"checkpoint-1000/{name}".encode() for name in kept}


def test_a_run_shows_its_steps_then_its_failure_and_is_edited_as_it_was_given(page, visit, author):
    run = imports.import_from_hub("org/model", "mine", author, "file")
    visit(run.get_absolute_url())
    lease = runs.claim(run.pk)
    lease.report("Downloading tokenizer.json", 0.25)
    expect(page.locator(".progress")).to_contain_text("Downloading tokenizer.json")
    lease.fail("bad-input", "org/model is gated.")
    expect(page.get_by_role("alert")).to_have_text("org/model is gated.")
    page.get_by_role("link", name="Edit the import").click()
    for field, value in {"#model": "org/model", "#name": "mine", "#loader": "file"}.items():
        expect(page.locator(field)).to_have_value(value)


def test_no_page_is_wider_than_a_phone(page, visit, edit, author, case, run_checks):
    cases.save_case(
        case.template, "c" * 100, case.to_case().conversation, author, case.template.latest_version()
    )
    long = fork(edit(template="x" * 300, message="y" * 300), "z" * 100, author).template.get_absolute_url()
    run = imports.import_from_hub(f"org/{'m' * 90}", "", author)
    run_checks()
    page.set_viewport_size({"width": 360, "height": 700})
    lists = ("/templates/", "/runs/", "/tokens/", "/import/", "/import/files/", run.get_absolute_url())
    lists += ("/rules/", "/rules/stop-string-is-control-token/")
    for path in (*lists, TEMPLATE, f"{TEMPLATE}compare/", long, f"{long}compare/", f"{long}versions/1/fork/"):
        visit(path)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
