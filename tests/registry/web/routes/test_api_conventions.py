"""What holds for every route of the API."""

import json
import re
from dataclasses import replace
from functools import cache
from urllib.parse import quote

import jsonschema
import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import resolve

from registry.models import ApiToken, User
from registry.people.operations import tokens
from tests.registry.web.routes import api
from tests.registry.web.routes.conftest import rolled_back
from tests.registry.web.routes.rows import fill
from tests.sampling import sampled

UNDESCRIBED = ("/docs", "/openapi.json", "/nothing")
ROWS = [row for row in api.ROWS if not row.path.endswith(UNDESCRIBED)]
HUGE = 10**30
VERSIONS = "/api/v1/templates/demo/versions"


@cache
def openapi():
    return Client().get("/api/v1/openapi.json").json()


def described(request):
    route = resolve(request["path"].partition("?")[0]).route
    return openapi()["paths"]["/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route)][request["method"].lower()]


def send(client, request):
    """Whatever the answer is, the reference must describe it."""
    with rolled_back():
        response = client.generic(**request)
    documented = described(request)["responses"][str(response.status_code)].get("content")
    if documented:
        kind = response["Content-Type"].partition(";")[0]
        schema = documented[kind]["schema"] | {"components": openapi()["components"]}
        if kind == "application/json" and "/tokenizers/" not in request["path"]:
            jsonschema.Draft202012Validator(schema).validate(response.json())
    else:
        assert not response.content
    return response


@pytest.fixture
def requests(world):
    """The first request of the table for each of the API's operations."""
    found = {}
    for row in ROWS:
        request = row.request(world.values_for("admin"))
        found.setdefault(described(request)["operationId"], (row, request))
    return list(found.values())


def with_query(request, query):
    return request | {"path": f"{request['path']}{'&' if '?' in request['path'] else '?'}{query}"}


def test_the_reference_gives_each_routes_role_and_answer(requests, client_of):
    assert len(requests) == sum(map(len, openapi()["paths"].values()))
    for row, request in requests:
        operation = described(request)
        assert (operation.get("x-role"), operation.get("x-person", False)) == (row.role, row.person), row
        assert operation["summary"], row
        assert send(client_of("gateway token" if row.gateway else "admin"), request).status_code < 300, row


def test_every_list_is_paged_in_a_constant_number_of_queries(requests, client_of):
    admin = client_of("admin")
    lists = [request for _, request in requests if described(request)["operationId"].startswith("list_")]
    assert len(lists) > 20
    for request in lists:
        pages, costs = [], set()
        for window in ("limit=1000", "limit=1", "limit=1&offset=1"):
            with CaptureQueriesContext(connection) as queries:
                pages.append(admin.generic(**with_query(request, window)).json())
            costs.add(len(queries))
        whole, first, second = pages
        assert first["items"] + second["items"] == whole["items"][:2], request
        assert first["count"] == len(whole["items"]) >= 2, request
        assert len(costs) == 1, request


def test_unknown_parameters_and_fields_are_refused(requests, client_of, world):
    for row, request in requests:
        wrong = [with_query(request, "typo=1")]
        if row.method != "GET":
            wrong.append(
                replace(row, body={**(row.body or {}), "typo": 1}).request(world.values_for("admin"))
            )
        for each in wrong:
            response = send(client_of("admin"), each)
            assert response.status_code == 400, row
            assert "typo" in response.json()["error"]["message"], row


def variants(given, value):
    """`given` with `value` in the place of each of its parts in turn."""
    yield value
    if isinstance(given, dict):
        yield from (given | {key: each} for key in given for each in variants(given[key], value))
    elif isinstance(given, list):
        yield from ([each, *given[1:]] for each in variants(given[0], value))


def odd_requests(row, request, values, value):
    text = quote(str(value), safe="", errors="surrogatepass")
    for parameter in described(request)["parameters"]:
        if parameter["in"] == "query":
            others = re.sub(rf"\b{parameter['name']}=[^&]*", "", request["path"])
            yield with_query(request | {"path": others}, f"{parameter['name']}={text}")
    for blank in re.finditer(r"(?<=/)(\d+|demo|asked|staging|production|sha256:\w+)(?=/|$)", request["path"]):
        if text and (isinstance(value, int) and value >= 0) == blank[0].isdigit():
            yield request | {"path": request["path"][: blank.start()] + text + request["path"][blank.end() :]}
    if request.get("content_type") == "application/json":
        yield from (request | {"data": json.dumps(body)} for body in variants(fill(row.body, values), value))


@pytest.mark.parametrize(
    "value",
    sampled(
        ["a\0", HUGE, "\ud83d", -1, 2**31 - 1, 1.5, True, None, "", "é" * 30_000, [], {}, [[]], {"\0": 1}],
        1,
        always=("a\0", HUGE),
        ids=lambda value: ascii(value)[:12],
    ),
)
def test_no_odd_value_anywhere_makes_the_site_fail(requests, client_of, world, value):
    admin, tried = client_of("admin"), 0
    for row, request in requests:
        for odd in odd_requests(row, request, world.values_for("admin"), value):
            with rolled_back():
                assert admin.generic(**odd).status_code < 500, ascii(odd)[:300]
            tried += 1
    assert tried > 200


@pytest.mark.parametrize(
    ("body", "status", "code", "reason"),
    [
        (b'{"parent": 2,', 400, "malformed-json", "cut short"),
        (b"\xff\xfe\xfd", 400, "malformed-json", "UTF-8"),
        (b'{"parent": NaN}', 400, "malformed-json", "NaN"),
        (b'{"parent": 1e999}', 400, "malformed-json", "too large"),
        (b'{"parent": %s}' % (b"9" * 5000), 400, "malformed-json", "too many digits"),
        (b'{"\\ud83d": 1}', 400, "malformed-json", "U+D83D"),
        (b"[" * 100_000, 413, "too-large", "nesting"),
        (b"", 400, "bad-request", "body: Field required"),
        (b"[]", 400, "bad-request", "should be an object"),
        (b'{"parent": "2", "edit": {}}', 400, "bad-request", "parent: Input should be a valid integer"),
        (b'{"parent": 2, "edit": {"stops": []}}', 400, "bad-request", "'edit.stops'. There are template,"),
        (b'{"parent": 2, "edit": {"template": "{% if"}}', 400, "template-failed", "line 1"),
        (b'{"parent": 2, "edit": {"template": "%s"}}' % (b"x" * 300_000), 413, "too-large", "SOURCE_BYTES"),
        ('{"parent": 2, "edit": {}}\r\n'.encode("utf-16"), 409, "unchanged", "since v2"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_bad_body_is_told_what_is_wrong(client_of, body, status, code, reason):
    response = client_of("write token").post(VERSIONS, body, "application/json")
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)
    assert reason in response.json()["error"]["message"]


def test_a_request_past_the_limit_is_413(client_of, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 10
    for actor in ("write token", "admin"):
        response = client_of(actor).post(VERSIONS, {"parent": 2, "edit": {}}, "application/json")
        assert (response.status_code, response.json()["error"]["code"]) == (413, "too-large")


def test_a_repeated_parameter_is_refused(refusal):
    assert refusal("GET /templates/demo/bundle?label=staging&label=production", status=400) == "bad-request"


@pytest.mark.parametrize("header", ["Bearer rc_wrong", "bearer rc_wrong", "Bearer", "Bearer\trc_wrong"])
def test_a_bad_token_never_falls_back_to_the_session(client_of, header):
    assert client_of("admin").get("/api/v1/me", headers={"Authorization": header}).status_code == 401


def test_a_token_beside_a_session_has_only_its_own_rights(client_of, world):
    bearer = {"Authorization": f"Bearer {world.secrets['read token']}"}
    assert client_of("viewer").get("/api/v1/me", headers=bearer).json()["token"]["name"] == "read"
    assert (
        client_of("admin").delete("/api/v1/templates/demo/labels/staging", headers=bearer).status_code == 403
    )


def test_a_token_needs_no_csrf_token_and_a_session_can_send_one(client_of):
    path, session = "/api/v1/templates/demo/labels/staging", client_of("author", enforce_csrf_checks=True)
    assert client_of("write token", enforce_csrf_checks=True).delete(path).status_code == 204
    csrf = session.get("/api/v1/docs").cookies["rolecall_csrf"].value
    assert session.delete(path, headers={"X-CSRFToken": csrf}).status_code == 204


def test_a_token_has_its_owners_role_of_the_moment(call, refusal):
    User.objects.filter(username="admin").update(role="viewer")
    assert refusal("DELETE /templates/demo/labels/staging", status=403) == "forbidden"
    User.objects.filter(username="admin").update(is_active=False)
    assert refusal("GET /me", status=401) == "unauthorized"


def test_a_created_token_works_until_it_is_revoked(call, client):
    created = call("POST /tokens", {"name": "ci"}, 201, by="viewer")
    bearer = {"Authorization": f"Bearer {created['secret']}"}
    assert ApiToken.objects.get(pk=created["id"]).hash == tokens.hash_secret(created["secret"])
    assert client.get("/api/v1/me", headers=bearer).json()["username"] == "viewer"
    assert created["secret"] not in client.get("/api/v1/tokens", headers=bearer).text
    call(f"DELETE /tokens/{created['id']}", status=204, by="viewer")
    assert client.get("/api/v1/me", headers=bearer).status_code == 401
