"""What people do in several stories and guides."""

import re
from urllib.parse import urljoin

from playwright.sync_api import expect

from tests.playground.screen import Screen
from tests.site.processes import PATIENCE
from tests.site_fixtures import PASSWORD

NAME = "smollm2-135m-instruct"
BUNDLE = f"/api/v1/templates/{NAME}/bundle"


def create_account(page, link, username="author"):
    page.goto(link)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()


def open_template(page, name):
    """The list shows an import's progress, and the template once it is there."""
    page.get_by_role("link", name="Templates", exact=True).click()
    page.get_by_role("link", name=name, exact=True).click(timeout=PATIENCE * 1000)


def open_in_playground(page, name):
    open_template(page, name)
    page.get_by_role("link", name="Open in playground").click()
    return Screen(page).settled()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def condition(page, name):
    return page.locator(f"[data-condition={name}]")


def served(page):
    response = page.request.get(urljoin(page.url, BUNDLE))
    return response.headers["etag"], response.json()["digest"]


def invite_a_reviewer(page):
    page.locator(".site-header summary").click()
    page.get_by_role("link", name="People", exact=True).click()
    page.get_by_role("radio", name=re.compile("^reviewer", re.IGNORECASE)).check()
    button(page, "Create invitation").click()
    return page.locator("#link").inner_text()


def propose(screen, source, title):
    screen.write_source(source)
    expect(screen.edited).to_be_visible()
    screen("#propose summary").click()
    screen.field("Title").fill(title)
    screen.button("Open change").click()
    screen.page.wait_for_url("**/changes/1/")
