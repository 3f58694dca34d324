"""Every page against the wrong user and the wrong method."""

import pytest
from django.test import Client
from django.urls import resolve

from registry import urls
from registry.models import ApiToken
from registry.operations import imports

NAME = "/templates/smollm2-135m-instruct"
ROUTES = {
    "/": None,
    "/templates/": "GET",
    f"{NAME}/": "GET",
    f"{NAME}/compare/": "GET",
    f"{NAME}/compare/checks/": "GET",
    f"{NAME}/compare/tokens/": "GET",
    f"{NAME}/labels/production/remove/": "POST",
    f"{NAME}/versions/1/": "GET",
    NAME + "/versions/1/cases/{case}/delete/": "POST",
    NAME + "/versions/1/cases/{case}/pin/": "POST",
    NAME + "/versions/1/cases/{case}/unpin/": "POST",
    f"{NAME}/versions/1/checks/": "GET",
    f"{NAME}/versions/1/fork/": "GET POST",
    f"{NAME}/versions/1/label/": "POST",
    "/import/": "GET POST",
    "/import/files/": "GET POST",
    "/rules/": "GET",
    "/rules/stop-id-is-text/": "GET",
    "/runs/": "GET",
    "/runs/{run}/": "GET",
    "/runs/{run}/progress/": "GET",
    "/runs/{run}/retry/": "POST",
    "/tokens/": "GET POST",
    "/tokens/{token}/revoke/": "POST",
}
OPEN = {"healthz", "setup"}


@pytest.fixture
def routes(version, author, bearer, case):
    ids = {"run": imports.import_from_hub("a/b", "", author).pk, "token": ApiToken.objects.get().pk}
    return {path.format(**ids, case=case.pk): methods for path, methods in ROUTES.items()}


def test_the_table_holds_every_route(routes):
    assert {resolve(path).url_name for path in routes} | OPEN == {route.name for route in urls.urlpatterns}


def test_a_visitor_a_token_and_a_deactivated_account_are_sent_to_sign_in(routes, bearer, outsider):
    deactivated = Client()
    deactivated.force_login(outsider)
    for client in (Client(), Client(headers=bearer), deactivated):
        for path in routes:
            assert client.get(path).url.startswith("/accounts/login/"), path
            assert client.post(path).url.startswith("/accounts/login/"), path


def test_other_methods_are_refused(routes, signed_in):
    for path, methods in routes.items():
        for method in {"GET", "POST", "PUT", "DELETE"} - set(methods.split()) if methods else ():
            assert signed_in.generic(method, path).status_code == 405, (method, path)


def test_a_post_from_another_site_is_refused(routes, author):
    client = Client(enforce_csrf_checks=True)
    client.force_login(author)
    for path in routes:
        response = client.post(path)
        assert (response.status_code, "This form has expired" in response.text) == (403, True), path


def test_every_page_opens_under_a_strict_policy(routes, signed_in):
    for path in (path for path, methods in routes.items() if "GET" in (methods or "")):
        response = signed_in.get(path)
        assert response.status_code == 200, path
        assert "default-src 'none'" in response["Content-Security-Policy"]
        assert "unsafe" not in response["Content-Security-Policy"]


@pytest.mark.parametrize(
    "path",
    [
        "/templates/nope/",
        "/templates/%00/",
        f"{NAME}/versions/2/",
        f"{NAME}/versions/{'9' * 40}/",
        f"{NAME}/compare/?from=%00",
        f"{NAME}/compare/?to=%00@1",
        f"{NAME}/compare/tokens/?from=7",
        "/rules/nope/",
        f"/runs/{'9' * 40}/",
    ],
)
def test_what_does_not_exist_is_a_styled_404(signed_in, version, path):
    response = signed_in.get(path)
    assert response.status_code == 404
    assert "<h1>Not found</h1>" in response.text


def test_the_500_page_needs_no_user_or_database(rf):
    from django.views.defaults import server_error

    assert "Rolecall failed" in server_error(rf.get("/")).text
