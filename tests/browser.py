"""Real Chromium for tests. A console error, an uncaught exception or a CSP violation fails the test."""

import functools
import os
import re

import pytest

from tests.programs import require
from tests.site.processes import eventually

WINDOW = {"width": 1440, "height": 900}
REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
    console.error(`CSP violation: ${event.violatedDirective} blocked ${event.blockedURI}`));
"""
# htmx logs these when hx-sync drops a request for a newer one. A request that fails logs its cause too.
SUPERSEDED = ("htmx:sendAbort", "htmx:afterRequest")
# Playwright does these as soon as their element is there, which can be before the page's scripts have run.
ACTIONS = (
    *("click", "dblclick", "hover", "focus", "press", "press_sequentially", "fill", "check", "uncheck"),
    *("set_checked", "select_option", "set_input_files", "dispatch_event"),
)


class Console:
    """The errors that pages logged. A test that provokes one, such as a 404, names it with `allow`."""

    def __init__(self):
        self.errors = []
        self.allowed = []
        self.is_over = False

    def allow(self, pattern):
        self.allowed.append(pattern)

    def watch(self, context):
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("console", self._record)
        context.on("weberror", lambda error: self.errors.append(f"Uncaught {error.error.stack}"))

    def unexpected(self):
        return [error for error in self.errors if not any(re.search(p, error) for p in self.allowed)]

    def _record(self, message):
        if self.is_over and "net::ERR_" in message.text:
            return
        if message.type == "error" and not message.text.startswith(SUPERSEDED):
            self.errors.append(f"{message.text} ({message.location.get('url')})")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """A test's site may be stopped before its page is closed, while a request is on its way."""
    if console := (item.funcargs or {}).get("console"):
        console.is_over = True


def _on_a_started_page(action):
    """It waits for the scripts of its element's page, and then for those of a page that it leads to."""

    @functools.wraps(action)
    def act(locator, *arguments, **options):
        locator.wait_for(state="attached", timeout=options.get("timeout"))
        locator.page.wait_for_load_state("domcontentloaded")
        result = action(locator, *arguments, **options)
        locator.page.wait_for_load_state("domcontentloaded")
        return result

    return act


@pytest.fixture(scope="module")
def browser():
    """One Chromium per module: Playwright's event loop must not outlive the tests that use it."""
    # The whole browser builds a window for each context, which costs three times as much.
    executable = require("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import Locator, expect, sync_playwright

    expect.set_options(timeout=20_000)
    # Django takes Playwright's loop for an async caller, though every test here is synchronous.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        for name in ACTIONS:
            patch.setattr(Locator, name, _on_a_started_page(getattr(Locator, name)))
        chromium = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def console():
    return Console()


@pytest.fixture
def new_page(browser, console):
    """Opens a page with its own cookies and storage. Keywords are those of `Browser.new_context`."""
    contexts = []

    def open_page(**options):
        defaults = {"viewport": WINDOW, "permissions": ["clipboard-read", "clipboard-write"]}
        contexts.append(browser.new_context(**defaults | options))
        console.watch(contexts[-1])
        return contexts[-1].new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert console.unexpected() == []


@pytest.fixture
def page(new_page):
    return new_page()


def until(page, condition):
    """For what a route or a listener records. They run only while Playwright is being called."""
    return eventually(lambda: page.wait_for_timeout(1) or condition())


def sign_in(page, site_url, user):
    """Gives the page a session for this user, on a site that shares the tests' database."""
    from django.conf import settings
    from django.test import Client

    client = Client()
    client.force_login(user)
    name = settings.SESSION_COOKIE_NAME
    page.context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": site_url}])
