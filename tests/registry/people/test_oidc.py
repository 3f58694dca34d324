"""OpenID Connect, against a provider on loopback."""

import html
import re

import httpx
import oidc_provider_mock
import pytest
from django.test import Client
from playwright.sync_api import expect

from registry.models import AuditEntry, User
from registry.people.operations import invitations, people
from rolecall.site import oidc
from tests.site.processes import free_port

CLAIMS = {
    "newcomer": {"preferred_username": "newcomer", "email": "new@example.com", "email_verified": True},
    "namesake": {"preferred_username": "Admin", "email": "admin@example.com", "email_verified": True},
    "unverified": {"preferred_username": "<b>=x</b>", "email": "admin@example.com"},
}


@pytest.fixture(scope="module")
def issuer():
    users = [oidc_provider_mock.User(sub=sub, claims=claims) for sub, claims in CLAIMS.items()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        patch.setenv("no_proxy", "localhost,127.0.0.1")
        with oidc_provider_mock.run_server_in_thread(user_claims=users) as server:
            yield f"http://localhost:{server.server_port}"


@pytest.fixture(autouse=True)
def configure(issuer, settings, monkeypatch, admin):
    def from_environment(**given):
        for name, value in given.items():
            monkeypatch.setenv(f"ROLECALL_OIDC_{name}", value)
        for name, value in oidc.django_settings().items():
            setattr(settings, name, value)

    from_environment(ISSUER=f"{issuer}/", CLIENT_ID="rolecall", CLIENT_SECRET="secret", NAME="Company ID")
    return from_environment


def authorize(client, subject, start="login", **form):
    """Gives the address that the provider sends the browser back to."""
    url = re.search('id="provider".* href="(.*?)"', client.post(f"/accounts/oidc/{start}/", form).text)[1]
    answer = {"sub": subject} if subject else {"action": "deny"}
    return httpx.post(html.unescape(url), data=answer).headers["Location"]


def through_provider(client, subject, start="login", **form):
    return client.get(authorize(client, subject, start, **form), follow=True)


def who(client):
    response = client.get("/account/")
    return response.context["user"].username if response.status_code == 200 else None


def test_in_chromium_an_invited_person_joins_and_signs_in_again(new_page, live_server, admin, issuer):
    page = new_page()
    # The provider's page would load its stylesheet from the internet.
    page.route(re.compile("^https://"), lambda route: route.fulfill(body="", content_type="text/css"))
    page.route(f"{issuer}/favicon.ico", lambda route: route.fulfill(body=""))
    page.goto(f"{live_server.url}/join/{invitations.invite(admin, 'reviewer')[1]}/")
    page.get_by_role("button", name="Join with Company ID").click()
    page.get_by_role("button", name="newcomer").click()
    page.locator(".site-header summary", has_text="newcomer").click()
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{live_server.url}/account/")
    page.get_by_role("button", name="Sign in with Company ID").click()
    page.get_by_role("button", name="newcomer").first.click()
    expect(page.locator("main .toolbar")).to_have_text("newcomerreviewer")
    expect(page.get_by_label("Email address")).to_have_value("new@example.com")
    assert AuditEntry.objects.latest("pk").summary == "signed in through Company ID"


@pytest.mark.parametrize("subject", CLAIMS)
def test_neither_a_name_nor_an_email_address_gets_anybody_in(client, subject):
    User.objects.update(email="admin@example.com")
    assert "No account here is connected" in through_provider(client, subject).text
    assert who(client) is None
    assert User.objects.count() == 1


def test_an_invitation_works_once_though_two_set_out_with_it(client, admin):
    key, other = invitations.invite(admin, "author")[1], Client()
    late = authorize(other, "namesake", invitation=key)
    through_provider(client, "newcomer", invitation=key)
    assert "has been used" in other.get(late).text
    assert (who(client), who(other)) == ("newcomer", None)
    assert other.post("/accounts/oidc/login/", {"invitation": key}).status_code == 410


def test_the_longest_subject_signs_in_again_whatever_its_claims_hold(signed_in, issuer):
    subject = "s" * 255
    httpx.put(f"{issuer}/users/{subject}", json={"name": "a\0b"}).raise_for_status()
    through_provider(signed_in, subject, "connect")
    visitor = Client()
    through_provider(visitor, subject)
    assert who(visitor) == "author"
    assert through_provider(Client(), subject[:-1] + "t").status_code == 403


def test_an_account_connects_and_disconnects_an_identity(signed_in, admin):
    assert "You can now sign in through Company ID" in through_provider(signed_in, "newcomer", "connect").text
    visitor = Client()
    through_provider(visitor, "newcomer")
    assert who(visitor) == "author"
    visitor.force_login(admin)
    assert "connected to another account" in through_provider(visitor, "newcomer", "connect").text
    signed_in.post("/accounts/oidc/disconnect/")
    assert through_provider(Client(), "newcomer").status_code == 403


def test_the_opt_in_role_makes_new_accounts_and_takes_over_none(configure):
    configure(ROLE="Viewer")
    for subject in ("namesake", "unverified"):
        through_provider(Client(), subject)
    assert list(User.objects.order_by("pk").values_list("username", "role", "email"))[1:] == [
        ("Admin-2", "viewer", "admin@example.com"),
        ("b-x-b", "viewer", ""),
    ]


def test_the_opt_in_role_waits_for_the_first_admin(client, configure):
    configure(ROLE="viewer")
    User.objects.all().delete()
    assert through_provider(client, "newcomer").status_code == 403


def test_a_deactivated_account_stays_out(client, configure, admin):
    configure(ROLE="viewer")
    through_provider(client, "newcomer")
    people.set_active(User.objects.get(username="newcomer"), False, admin)
    assert "This account is deactivated" in through_provider(client, "newcomer").text
    assert who(client) is None


def test_the_only_way_in_is_kept(client, configure):
    configure(ROLE="viewer")
    through_provider(client, "newcomer")
    assert "Ask an admin for a password" in client.post("/accounts/oidc/disconnect/", follow=True).text
    assert "has no password" in client.get("/accounts/password/change/").text


def test_the_same_subject_at_another_issuer_is_a_stranger(signed_in, configure):
    through_provider(signed_in, "newcomer", "connect")
    with oidc_provider_mock.run_server_in_thread() as other:
        configure(ISSUER=f"http://localhost:{other.server_port}")
        assert through_provider(Client(), "newcomer").status_code == 403


def test_an_answer_counts_only_in_the_browser_that_asked(signed_in):
    through_provider(signed_in, "newcomer", "connect")
    other = Client()
    assert other.get(authorize(Client(), "newcomer")).status_code == 403
    assert who(other) is None


def test_sign_in_never_returns_to_another_site(client, configure):
    configure(ROLE="viewer")
    assert client.get(authorize(client, "newcomer", next="https://other.example/")).url == "/templates/"


def test_the_way_back_is_the_sites_public_address(client, settings):
    settings.ROLECALL_URL = "https://rolecall.example.com"
    assert authorize(client, "newcomer").startswith("https://rolecall.example.com/accounts/oidc/callback/?")


def test_a_refusal_or_an_outage_at_the_provider_is_explained(client, configure):
    assert through_provider(client, None).status_code == 403
    answer = authorize(client, "newcomer")
    configure(ISSUER=f"http://localhost:{free_port()}")
    for response in (client.get(answer), client.post("/accounts/oidc/login/")):
        assert response.status_code == 502
        assert "could not be reached" in response.text


def test_with_no_issuer_nothing_is_offered(client, configure):
    configure(ISSUER="")
    assert "Company ID" not in client.get("/accounts/login/").text
    assert client.post("/accounts/oidc/login/").status_code == 404
    assert client.get("/accounts/oidc/callback/").status_code == 404
