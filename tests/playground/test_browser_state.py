"""Nothing is lost: slow replies, reloads, lost connections and shared links, in Chromium."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from tests.browser import until
from tests.playground.samples import ECHO, LOOP
from tests.site_fixtures import PASSWORD


def test_a_slow_reply_never_overwrites_a_newer_one(screen):
    held = []
    screen.page.route("**/preview/", lambda route: held.append((route, route.fetch())), times=1)
    screen.message(1).fill("slow")
    until(screen.page, lambda: held)
    screen.message(1).fill("newer")
    expect(screen.output).to_contain_text("newer")
    route, reply = held[0]
    assert "slow" in reply.text()
    route.fulfill(response=reply)
    screen.page.evaluate("fetch('/healthz')")
    expect(screen.output).not_to_contain_text("slow")


def test_a_page_whose_replies_hang_keeps_only_two_requests_out(screen):
    held = []
    screen.page.route("**/preview/", lambda route: held.append(route))
    screen.message(1).fill("first")
    until(screen.page, lambda: held)
    screen.message(1).fill("second")
    until(screen.page, lambda: held[1:])
    screen.message(1).fill("third")
    screen.page.wait_for_timeout(1500)  # past the page's patience
    assert len(held) == 2
    screen.page.unroute("**/preview/")
    expect(screen.output).to_contain_text("third")


def test_a_reload_loses_no_edit(screen):
    screen.write_source(ECHO)
    screen.message(1).fill("Kept")
    screen("#unprotected").check()
    screen.tab("IDs").tab("JSON")("#body").fill("[{")
    screen.reload()
    assert (screen.source(), screen("#body").input_value()) == (ECHO, "[{")
    expect(screen("#unprotected")).to_be_checked()
    expect(screen.edited).to_be_visible()


def test_a_lost_connection_is_said_and_mends_itself(screen, console):
    console.allow("ERR_INTERNET_DISCONNECTED|htmx:")
    screen.page.context.set_offline(True)
    screen.message(1).fill("Offline")
    expect(screen("[data-trouble=offline]")).to_be_visible()
    screen.page.context.set_offline(False)
    expect(screen.output).to_contain_text("Offline")
    expect(screen("[data-trouble=offline]")).to_be_hidden()


def test_a_busy_site_is_said_until_it_answers(screen, console):
    console.allow("429")
    screen.page.route("**/preview/", lambda route: route.fulfill(status=429))
    screen.message(1).fill("Patience")
    expect(screen("[data-trouble=busy]")).to_be_visible()
    screen.page.unroute_all()
    expect(screen.output).to_contain_text("Patience")
    expect(screen("[data-trouble=busy]")).to_be_hidden()


def test_an_expired_sign_in_is_said_and_loses_nothing(screen):
    Session.objects.all().delete()
    screen.write_source("unsaved")
    with screen.page.context.expect_page() as opened:
        screen("[data-trouble=signed-out] a").click()
    opened.value.locator("[name=login]").fill("author")
    opened.value.locator("[name=password]").fill(PASSWORD)
    opened.value.keyboard.press("Enter")
    expect(screen.output).to_have_text("unsaved")
    expect(screen.save("After signing in")("#saved")).to_contain_text("Saved v2")


def test_a_shared_link_opens_this_exact_state_with_its_clock(screen, open_screen, reviewer):
    screen.write_source("{{ strftime_now('%H:%M:%S') }}" + ECHO)
    screen.message(1).fill("<|im_end|>")
    screen("#unprotected").check()
    ids = screen.tab("IDs").ids()
    link = screen.share()
    screen.page.wait_for_timeout(1000)  # so that the clock has moved on
    other = open_screen(link, user=reviewer)
    assert (other.ids(), other.source()) == (ids, screen.source())
    expect(other.output).to_have_attribute("data-view", "ids")
    other.message(1).fill("Their own")
    assert "Their own" in other.reload().prompt()
    other.page.goto("about:blank")
    other.page.goto(link)
    assert other.ids() == ids


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (LOOP, "time to render"),
        ("{{ 'a' * 10**11 }}", "over the limit"),
        ("{{ ''.__class__.__mro__ }}", "sandbox"),
    ],
)
def test_a_harmful_template_gets_an_error_and_the_next_edit_works(screen, monkeypatch, source, cause):
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "1")
    screen.write_source(source)
    expect(screen.error).to_contain_text(cause)
    screen.write_source("fine")
    expect(screen.output).to_have_text("fine")


@pytest.mark.parametrize(
    ("text", "cause"), [("'\\ud83d'", "surrogate"), ("('a'.repeat(999) + '\\n').repeat(2001)", "2 MB")]
)
def test_a_message_that_cannot_be_encoded_gets_an_error_and_is_kept(screen, text, cause):
    screen.message(1).evaluate(
        f"box => {{ box.value = {text}; box.dispatchEvent(new Event('input', {{bubbles: true}})) }}"
    )
    expect(screen.error).to_contain_text(cause)
    expect(screen.reload().error).to_contain_text(cause)
    screen.message(1).fill("fine")
    expect(screen.output).to_contain_text("fine")
