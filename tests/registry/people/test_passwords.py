import io
import re
from datetime import datetime, timedelta

import pytest
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.cache import cache
from django.core.management import CommandError, call_command
from django.test import Client

from registry.models import AuditEntry, User
from registry.people.operations import people
from tests.site_fixtures import PASSWORD

NEW = "another long phrase"
FORM = {"new_password1": NEW, "new_password2": NEW}


@pytest.fixture(autouse=True)
def _forget_attempts(db):
    cache.clear()


@pytest.fixture
def link(admin, author):
    client = Client()
    client.force_login(admin)
    return client.post(f"/people/{author.pk}/reset-link/").context["link"]


@pytest.fixture
def mailing(settings, author, mailoutbox):
    settings.ROLECALL_SENDS_EMAIL = True
    User.objects.update(email="author@example.com")
    return mailoutbox


def test_an_admins_link_sets_a_password_once_and_ends_other_sessions(signed_in, link):
    assert "Your new password is set" in Client().post(link, FORM, follow=True).text
    assert User.objects.get(username="author").check_password(NEW)
    assert signed_in.get("/account/").status_code == 302
    assert Client().get(link).status_code == 410
    trail = repr(list(AuditEntry.objects.values()))
    assert "account.reset_link_made" in trail
    assert "account.password_reset" in trail
    assert link.split("-")[-1].strip("/") not in trail


def test_a_weak_password_does_not_use_the_link_up(client, link):
    assert "too common" in client.post(link, dict.fromkeys(FORM, "password")).text
    assert client.post(link, FORM).status_code == 302


def test_a_link_expires_after_a_day(client, link, monkeypatch):
    monkeypatch.setattr(PasswordResetTokenGenerator, "_now", lambda _: datetime.now() + timedelta(hours=25))
    assert client.get(link).status_code == 410


def test_a_link_opens_no_deactivated_account_and_no_other(client, link, admin, author):
    assert client.get(link.replace(f"/{author.pk}-", f"/{admin.pk}-")).status_code == 410
    people.set_active(author, False, admin)
    assert client.get(link).status_code == 410


@pytest.mark.parametrize("key", ["x", "1", "1-", "-1-a-b", "9" * 30 + "-a-b"])
def test_a_malformed_link_is_gone(client, author, key):
    assert client.get(f"/reset/{key}/").status_code == 410


def test_the_command_lets_an_only_admin_back_in(client, admin):
    printed = io.StringIO()
    call_command("resetlink", "Admin", stdout=printed)
    client.post(printed.getvalue().strip(), FORM)
    assert client.get("/people/").status_code == 200
    with pytest.raises(CommandError, match="No account is named nobody"):
        call_command("resetlink", "nobody")


def test_a_reset_by_email_says_the_same_for_any_address(client, mailing):
    for address in ("nobody@example.com", "AUTHOR@example.com"):
        assert "a link is on its way" in client.post("/reset/", {"email": address}).text
    [mail] = mailing
    assert mail.to == ["author@example.com"]
    assert client.post(re.search(r"http\S+", mail.body)[0], FORM).status_code == 302


def test_an_inbox_cannot_be_flooded(client, mailing):
    assert [client.post("/reset/", {"email": "author@example.com"}).status_code for _ in "123"] == [
        200,
        200,
        429,
    ]
    assert len(mailing) == 2


def test_an_account_without_a_password_is_emailed_no_link(client, mailing):
    User.objects.update(password="!")
    client.post("/reset/", {"email": "author@example.com"})
    assert not mailing


def test_a_visitor_cannot_choose_the_links_host(client, mailing, settings):
    def ask():
        return client.post("/reset/", {"email": "author@example.com"}, headers={"Host": "other.example"})

    assert ask().status_code == 400
    settings.ALLOWED_HOSTS = ["*"]
    assert "Ask an admin for a reset link" in ask().text
    assert not mailing
    settings.ROLECALL_URL = "https://rolecall.example.com"
    ask()
    assert "https://rolecall.example.com/reset/" in mailing[0].body


def test_without_email_the_page_says_whom_to_ask(client, db):
    assert "Ask an admin for a reset link" in client.get("/reset/").text


def test_a_password_change_is_recorded(signed_in):
    signed_in.post(
        "/accounts/password/change/", {"oldpassword": PASSWORD, "password1": NEW, "password2": NEW}
    )
    assert AuditEntry.objects.get().action == "account.password_changed"
    assert signed_in.get("/account/").status_code == 200
