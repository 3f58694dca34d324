import pytest
from django.core.cache import cache
from django.core.exceptions import PermissionDenied
from django.test import Client

from registry.models import User
from registry.people.operations import accounts
from registry.versions.operations import versions
from registry.versions.operations.templates import begin
from tests.site_fixtures import PASSWORD

FORM = {"username": "author", "password1": PASSWORD, "password2": PASSWORD}


@pytest.fixture(autouse=True)
def _forget_failed_sign_ins(db):
    cache.clear()


@pytest.fixture
def link(db):
    return f"/setup/{accounts.issue_setup_key()}/"


def test_the_link_creates_the_first_account_and_signs_it_in(client, link):
    assert client.get(link).status_code == 200
    assert "No templates yet" in client.post(link, FORM, follow=True).text
    assert User.objects.get().is_superuser


def test_the_link_lands_in_the_playground_once_a_model_is_imported(client, link, smollm):
    begin("smol", versions.prepare(smollm, {}), None, "")
    assert client.post(link, FORM).url.startswith("/playground/")


def test_the_link_works_once(client, link):
    client.post(link, FORM)
    assert Client().post(link, FORM | {"username": "outsider"}).status_code == 410
    with pytest.raises(PermissionDenied):
        accounts.create_first_account(link.split("/")[2], "outsider", PASSWORD)
    assert accounts.issue_setup_key() is None


def test_a_new_link_voids_the_old(client, link):
    accounts.issue_setup_key()
    assert client.post(link, FORM).status_code == 410


def test_an_account_made_another_way_voids_the_link(client, link, reviewer):
    assert client.post(link, FORM).status_code == 410


@pytest.mark.parametrize(
    "change", [{"password1": "short", "password2": "short"}, {"password2": "other"}, {"username": "a\0"}]
)
def test_a_mistake_does_not_use_the_link_up(client, link, change):
    assert "field-error" in client.post(link, FORM | change).text
    assert client.post(link, FORM).status_code == 302


def test_signing_in_returns_to_the_page_and_signing_out_ends_it(client, author):
    form = {"login": "Author", "password": PASSWORD, "next": "/runs/"}
    assert client.post("/accounts/login/", form).url == "/runs/"
    client.post("/accounts/logout/")
    assert client.get("/runs/").url == "/accounts/login/?next=/runs/"


@pytest.mark.parametrize(("login", "password"), [("author", "wrong"), ("nobody", PASSWORD)])
def test_wrong_credentials_are_refused(client, author, login, password):
    assert "not correct" in client.post("/accounts/login/", {"login": login, "password": password}).text


def test_a_deactivated_account_is_told_so(client, outsider):
    response = client.post("/accounts/login/", {"login": "outsider", "password": PASSWORD}, follow=True)
    assert "deactivated" in response.text
    assert client.get("/runs/").status_code == 302


def test_a_password_can_be_changed(signed_in, author):
    new = "another long phrase"
    form = {"oldpassword": PASSWORD, "password1": new, "password2": new}
    assert signed_in.get("/accounts/password/change/").status_code == 200
    assert "successfully changed" in signed_in.post("/accounts/password/change/", form, follow=True).text
    assert User.objects.get().check_password(new)


def test_there_is_no_open_sign_up(client, db):
    assert client.post("/accounts/signup/", FORM).status_code == 404


def test_a_fragment_request_after_sign_out_sends_the_whole_page_to_sign_in(client, db):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/runs/1/"}
    assert client.get("/runs/1/progress/", headers=headers)["HX-Redirect"] == "/accounts/login/?next=/runs/1/"
