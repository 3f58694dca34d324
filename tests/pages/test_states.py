"""The states that no address leads to: empty, waiting, refused and failed."""

import json

import pytest
from playwright.sync_api import expect

from registry.base import lookup, site_files, storage
from registry.models import Run, Worker
from registry.people.operations import accounts
from registry.runs.operations import workers
from registry.versions.operations import imports
from rolecall.checks import catalog
from tests.playground.samples import INJECTION
from tests.playground.screen import Screen
from tests.registry.model_runs.fixtures import stand_in, worker  # noqa: F401
from tests.workers.inline import run_models

EMPTY = [
    *("/templates/", "/changes/", "/servers/", "/servers/new/", "/datasets/", "/runs/"),
    *("/runs/datasets/new/", "/model-runs/new/", "/notifications/", "/tokens/"),
    "/webhooks/",
]


@pytest.mark.parametrize("path", EMPTY)
def test_a_page_with_nothing_to_list(tour, admin, path):
    tour.sign_in(admin)
    tour.go(path).look(f"empty {path}")


def test_the_first_account_is_asked_for(tour):
    tour.go(f"/setup/{accounts.issue_setup_key()}/").look("setup")


@pytest.mark.parametrize("status", [403, 404, 500])
def test_the_page_of_an_error(tour, viewer, monkeypatch, status):
    if status == 500:
        monkeypatch.setattr(lookup, "template_or_404", lambda *_: 1 / 0)
    tour.sign_in(viewer)
    tour.go("/people/" if status == 403 else "/templates/nope/", status).look(f"error {status}")


def test_a_page_that_cannot_follow_the_site_says_so_until_it_can(tour, admin):
    tour.console.allow("ERR_FAILED|htmx:(sendError|afterRequest)")
    tour.sign_in(admin)
    page = tour.go("/runs/workers/").page
    page.route("**/workers/", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("could not be brought up to date")
    page.unroute_all()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_form_that_the_site_fails_on_says_so_and_keeps_its_text(tour, admin):
    tour.console.allow("502")
    tour.sign_in(admin)
    page = tour.go("/tokens/").page
    page.route("**/tokens/", lambda route: route.fulfill(status=502))
    page.get_by_label("Name").fill("gateway")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("could not do this")
    expect(page.get_by_label("Name")).to_have_value("gateway")
    tour.look("failed request")


def test_the_look_finds_faint_text_in_the_dark_and_a_page_too_wide(tour):
    tour.go("/accounts/login/").page.locator("h1").evaluate(
        "it => Object.assign(it.style, { color: '#222', width: '380px' })"
    )
    tour.look("spoiled")
    found, tour.faults = tour.faults, []
    assert [" ".join(fault.split()[:4]) for fault in found] == [
        "spoiled, dark: color-contrast at",
        "spoiled, narrow: it scrolls",
    ]


def test_a_form_that_is_refused(tour):
    page = tour.go("/accounts/login/").page
    page.get_by_label("Username").fill("nobody")
    page.get_by_label("Password").fill("wrong")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    tour.look("refused form")


def test_a_worker_that_has_another_sites_storage(tour, author):
    storage.save(storage.OWNER, b"")
    with tour.site.turn:
        workers.report(Worker(name="host:1", queues=["datasets"], storage_fault=site_files.fault()))
    tour.sign_in(author)
    expect(tour.go("/runs/workers/").page.locator("main")).to_contain_text("belongs to another site")
    tour.look("worker with a wrong storage")


def test_a_run_that_waits_works_and_fails(tour, author):
    run = imports.import_from_hub("org/model", "mine", author, "file")
    tour.sign_in(author)
    tour.look_as_it_fails(run, "run")


@pytest.fixture
def screen(tour, version, author):
    tour.sign_in(author)
    return Screen(tour.go("/playground/smollm2-135m-instruct/").page)


def test_a_reply_is_cancelled_asked_for_again_added_and_trained_on(tour, stand_in, screen):  # noqa: F811
    for number in (3, 2):
        screen.button(f"Message {number}: Remove").click()
    expect(screen.tab("Loss mask")("#mask-summary")).to_contain_text("Nothing is trained")
    screen.button("Generate").click()
    expect(screen("#reply")).to_contain_text("Waiting for a worker")
    with screen.page.expect_response("**/generate/cancel/"):
        screen.button("Cancel").click()
    with tour.site.turn:
        assert Run.objects.get(kind="generate").state == "cancelled"

    screen.button("Generate").click()
    expect(screen("#reply")).to_contain_text("Waiting for a worker")
    with tour.site.turn:
        run_models()
    expect(screen("#reply")).to_contain_text("Ended at stop ID 2")
    tour.look("playground reply")
    screen.message(1).fill("Another question")
    expect(screen("#reply-stale")).to_be_visible()
    screen.button("Add to the conversation").click()
    expect(screen.message(2)).to_have_value(stand_in.reply)
    expect(screen("#mask-summary")).to_contain_text("in 1 reply")
    trained = screen("#output [data-trained]")
    assert "".join(trained.all_text_contents()).replace("·", " ") == f"{stand_in.reply}<|im_end|>"
    assert sum(json.loads(screen.copied())) == trained.locator("i").count()


def test_a_logged_reply_with_a_problem(tour, screen):
    screen.settled().write_source(catalog.sound_source())
    screen.button("Read a reply").click()
    calls = '<call>check_stock {"size":28}</call><call>find_shops {"city" "Bern"}</call>'
    screen.field("Reply as logged").fill(
        f"<think>{'The stock comes first. ' * 12}</think>Let me look.\n{calls}<|im_end|>"
    )
    expect(screen("#reply")).to_contain_text("broken-call")
    tour.settled().look("playground logged reply")


def test_the_playground_with_a_faulty_template_and_no_server(tour, screen):
    screen.message(2).fill(INJECTION)
    screen.settled().write_source("{% if %}")
    expect(screen.error).to_contain_text("Template line 1")
    tour.settled().look("playground faulty")  # This also loads axe-core while it still can.
    tour.console.allow("ERR_INTERNET_DISCONNECTED")
    tour.page.context.set_offline(True)
    screen.button("Generate").click()
    expect(screen("#reply")).to_contain_text("cannot be reached")
    tour.look("playground faulty and offline")


def test_the_playgrounds_menus(tour, screen):
    tour.look_at_menus("playground")


def test_the_playgrounds_other_tabs(tour, screen):
    screen.tab("JSON").tab("Roles and separators").tab("Loss mask")
    tour.settled().look("playground layout")
    screen.tab("Raw prompt").tab("Settings").tab("IDs")
    tour.settled().look("playground settings")
