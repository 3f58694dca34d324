"""One `rolecall web` with an https address and JSON logs."""

import contextlib
import shutil
import socket
import sys
from pathlib import Path

import httpx
import pytest

from rolecall.site import environment
from tests.deploy.visitor import URL, Visitor, log_of
from tests.site.launcher import Launcher
from tests.site.processes import PATIENCE, eventually, free_port
from tests.site_fixtures import PASSWORD

SETTINGS = {"ROLECALL_URL": URL, "ROLECALL_LOG_FORMAT": "json", "ROLECALL_LOG_LEVEL": "info"}
CANARY = "canary-" + "in-the-input"
ROWS = b'{"messages": [{"role": "user", "content": "%s"}]}\n' % (b"a" * 1000) * 3000


@pytest.fixture(scope="module")
def launcher(tmp_path_factory, migrated_sqlite):
    with Launcher(tmp_path_factory.mktemp("web")) as rolecall:
        rolecall.home.mkdir()
        shutil.copy(migrated_sqlite, rolecall.home)
        yield rolecall


@pytest.fixture(scope="module")
def web(launcher):
    port = free_port()
    web = launcher("web", "--port", str(port), "--json", "--setup-link", **SETTINGS).ready()
    web.port = port
    return web


@pytest.fixture(scope="module")
def author(web):
    with Visitor(web.port) as visitor:
        visitor.sign_up(web.started["setup_url"])
        yield visitor


@pytest.fixture
def stranger(web):
    with Visitor(web.port) as visitor:
        yield visitor


def test_djangos_deployment_checks_pass(launcher):
    check = launcher("manage", "check", "--deploy", "--fail-level", "WARNING", **SETTINGS)
    assert "no issues (2 silenced)" in check.process.stdout.read(), check.errors


def test_https_is_kept_and_plain_http_is_redirected(stranger):
    page = stranger.get("/accounts/login/")
    assert page.headers["Strict-Transport-Security"] == "max-age=31536000; includeSubDomains"
    assert "Secure" in page.headers["Set-Cookie"]
    plain = stranger.get("http://localhost/templates/?q=a")
    assert (plain.status_code, plain.headers["Location"]) == (301, f"{URL}/templates/?q=a")


@pytest.mark.parametrize(
    ("path", "status"), [("/healthz", "ok"), ("/readyz", "degraded")]
)  # It has no worker.
def test_health_checks_answer_over_plain_http_to_any_host(web, path, status):
    headers = {"Host": "192.0.2.7:8000", "X-Forwarded-Proto": "http"}
    url = f"http://127.0.0.1:{web.port}"
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=PATIENCE) as balancer:
        assert eventually(lambda: balancer.get(path).json()["status"] == status)
        assert balancer.head(path).status_code == 200
        assert balancer.get("/accounts/login/", headers={"X-Forwarded-Proto": "https"}).status_code == 400


def test_a_wrong_host_name_is_explained_to_programs_and_in_the_log(web, stranger):
    refusal = stranger.get("/api/v1/me", headers={"Host": "rolecall.internal"})
    assert (refusal.status_code, refusal.json()["error"]["code"]) == (400, "bad-request")
    assert eventually(lambda: [line for line in log_of(web) if "ROLECALL_ALLOWED_HOSTS" in line["message"]])


def test_a_request_is_logged_by_its_id_and_route(web, stranger):
    given = "0123456789abcdef" * 2
    assert stranger.get("/join/key/", headers={"X-Request-ID": given}).headers["X-Request-ID"] == given
    [line] = [line for line in log_of(web) if line.get("request_id") == given]
    assert (line["method"], line["route"], line["status"]) == ("GET", "/join/<slug:key>/", 410)
    assert line["duration_ms"] > 0


def test_no_secret_or_input_is_logged(web, author, stranger):
    token = author.new_token()
    for place in ("setup", "join", "reset", "playground/shared", "nowhere", "static", "api/v1"):
        author.get(f"/{place}/{CANARY}/?code={CANARY}", headers={"X-Request-ID": CANARY, "Referer": CANARY})
    for header in ("Host", "X-Forwarded-Proto", "Authorization", "Cookie"):
        stranger.get("/api/v1/templates", headers={header.lower(): CANARY})
    stranger.submit("/accounts/login/", login=CANARY, password=CANARY)
    stranger.get("/api/v1/templates", headers={"Authorization": f"Bearer {token}"})
    refusal = f"WHEN NEW.name = 'fail' BEGIN SELECT RAISE(ABORT, '{CANARY}'); END"
    web.rows(f"CREATE TRIGGER quoting BEFORE INSERT ON registry_apitoken {refusal}")
    failed = [author.post("/api/v1/tokens", json={"name": "fail"}), author.submit("/tokens/", name="fail")]

    assert [response.status_code for response in failed] == [500, 500]
    errors = {line.get("request_id"): line["error"] for line in log_of(web) if "error" in line}
    assert all("SQLITE_CONSTRAINT_TRIGGER" in errors[each.headers["X-Request-ID"]] for each in failed)
    secrets = [CANARY, PASSWORD, token, web.started["setup_url"].split("/")[-2], *author.cookies.values()]
    assert [secret for secret in secrets if secret in web.errors] == []


def test_a_large_body_is_taken_from_a_session_or_a_token(author, stranger):
    bearer = {"Authorization": f"Bearer {author.new_token()}"}
    for name, sender, headers in [("one", author, {}), ("two", stranger, bearer)]:
        files = {"file": (f"{name}.jsonl", ROWS)}
        assert sender.post("/api/v1/datasets", files=files, headers=headers).status_code == 201


def scratch_bytes(web):
    """The files of arriving bodies have no names, so they are found among its open files."""
    if sys.platform != "linux":
        pytest.skip("It reads /proc.")
    total = 0
    for file in Path(f"/proc/{web.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_size if file.readlink().parent.name == "scratch" else 0
    return total


def test_a_known_senders_body_waits_in_the_scratch_folder(web, author):
    head = f"POST /api/v1/datasets HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {author.new_token()}\r\n"
    with socket.create_connection(("127.0.0.1", web.port), timeout=120) as sender:
        sender.sendall(f"{head}Content-Length: 9000000\r\n\r\n".encode() + bytes(8_000_000))
        eventually(lambda: scratch_bytes(web) == 8_000_000)
    eventually(lambda: scratch_bytes(web) == 0)


@pytest.mark.parametrize(
    ("path", "header", "status"),
    [
        ("/api/v1/datasets", "Authorization: Bearer rc_wrong", b"401"),
        ("/api/v1/datasets", "Transfer-Encoding: chunked", b"401"),
        ("/datasets/new/", "Cookie: rolecall_session=notasessionofthissite", b"403"),
    ],
)
def test_a_strangers_large_body_is_not_kept(web, path, header, status):
    size, is_chunked = 50_000_000, "chunked" in header  # More than the sockets can hold.
    length = f"\r\n{size:x}" if is_chunked else f"Content-Length: {size}\r\n"
    with socket.create_connection(("127.0.0.1", web.port), timeout=120) as sender:
        sender.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{header}\r\n{length}\r\n".encode())
        sender.sendall(bytes(size - 1))
        assert scratch_bytes(web) < 2_000_000
        sender.sendall(b"\0\r\n0\r\n\r\n" if is_chunked else b"\0")
        assert sender.makefile("rb").readline().split()[1] == status


@pytest.mark.parametrize(
    "start",
    [
        b"GET / HTTP/1.1\r\nHo",
        b"POST /accounts/login/ HTTP/1.1\r\nHost: a\r\nContent-Length: 999\r\n\r\nlogin=",
    ],
)
def test_more_stalled_clients_than_threads_keep_nobody_waiting(web, stranger, start):
    with contextlib.ExitStack() as stalled:
        for _ in range(2 * environment.WEB_THREADS.number):
            stalled.enter_context(socket.create_connection(("127.0.0.1", web.port))).sendall(start)
        assert stranger.get("/accounts/login/").status_code == 200
