"""Who may ask, what fails, and that one request's trouble is nobody else's."""

import json
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import openai
import pytest

from rolecall.requests.bodies import read_body
from tests.checks.equipped import equipped_source
from tests.gateway.conftest import HI, Running, running, saved, serving
from tests.gateway.scripted import BREAK, ERROR, HANG, Scripted
from tests.replies.written import in_bytes
from tests.site.processes import ROLECALL, eventually

SECRET = "my-private-words"
PRIVATE = [{"role": "user", "content": SECRET}]
HANGING = (
    "{% if messages[0].content == 'hang' %}{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}"
    "{% endfor %}{% elif messages[0].content.endswith('!') %}"
    "{{ raise_exception(messages[0].content) }}{% endif %}"
)


@pytest.fixture(scope="module")
def template():
    qwen = in_bytes("qwen3")
    return qwen.replace(template=HANGING + qwen.source)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, template):
    folder = tmp_path_factory.mktemp("dependable")
    with serving(folder, {"bot": template}, "--timeout", 3, ROLECALL_MAX_RENDER_SECONDS="2") as found:
        found.servers["bot"].usual = [*found.servers["bot"].ids("Yes"), template.stop_ids[0]]
        yield found
        assert SECRET not in found.errors


@pytest.fixture
def server(gateway):
    return gateway.servers["bot"]


def failed_start(folder, *words, **settings):
    gateway = Running(folder, *words, **settings)
    out, _ = gateway.process.communicate(timeout=120)
    assert gateway.process.returncode == 2
    return json.loads(out)["error"]["message"]


@pytest.mark.parametrize(
    ("fault", "code"), [(BREAK, "server_failed"), (ERROR, "server_failed"), (HANG, "server_stalled")]
)
def test_a_stream_that_breaks_ends_in_an_error(gateway, server, fault, code):
    server.replies.extend([[*server.ids(SECRET), 0.2, fault]] * 2)
    with gateway.http.stream(
        "POST", "/v1/chat/completions", json={"messages": PRIVATE, "stream": True}
    ) as answer:
        *chunks, last = [json.loads(line[5:]) for line in answer.iter_lines() if line.startswith("data:")]
    assert {each["choices"][0]["finish_reason"] for each in chunks} == {None}
    assert last["error"]["code"] == code
    assert gateway.refusal(PRIVATE).code == code
    assert gateway.ask().choices[0].message.content == "Yes"


def test_a_disconnect_cancels_the_generation(gateway, server):
    for is_streamed in (True, False):
        cancelled, counted, asked = server.cancelled, gateway.counted("cancelled"), len(server.bodies)
        server.replies.append([9, 0.1] * 10_000)
        with posted(gateway, {"messages": HI, "stream": is_streamed}):
            eventually(lambda asked=asked: len(server.bodies) > asked)
        eventually(lambda cancelled=cancelled: server.cancelled > cancelled)
        assert gateway.counted("cancelled") == counted + 1


def posted(gateway, body, size=None):
    data, connection = json.dumps(body).encode(), socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    connection.connect(("127.0.0.1", urlsplit(gateway.url).port))
    head = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Content-Length: {size or len(data)}\r\n\r\n"
    connection.sendall(head.encode() + data)
    return connection


def test_a_client_that_stalls_holds_up_nobody_and_is_dropped(gateway, server):
    cancelled, asked = gateway.counted("cancelled"), len(server.bodies)
    server.replies.append([*[9] * 90_000, HANG])
    body = {"messages": HI, "stream": True, "logprobs": True, "top_logprobs": 2}
    with posted(gateway, body), posted(gateway, {}, size=1000):
        eventually(lambda: len(server.bodies) > asked)
        assert gateway.ask().choices[0].message.content == "Yes"
        eventually(lambda: gateway.counted("cancelled") > cancelled)


def test_an_oversized_body_is_refused_before_it_arrives(gateway):
    with posted(gateway, {}, size=10**9) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    answer = gateway.http.post("/v1/chat/completions", content=iter([b" " * 100_000] * 50))
    assert "ROLECALL_MAX_CONVERSATION_BYTES" in answer.json()["error"]["message"]


def test_a_template_that_hangs_holds_up_nobody(gateway):
    with ThreadPoolExecutor(2) as pool:
        hanging = [pool.submit(gateway.refusal, [{"role": "user", "content": "hang"}]) for _ in range(2)]
        eventually(lambda: gateway.counted("in_flight") == 2)
        assert gateway.ask().choices[0].message.content == "Yes"
        assert not any(each.done() for each in hanging)
        assert all("ROLECALL_MAX_RENDER_SECONDS" in each.result().message for each in hanging)


def test_a_templates_refusal_reaches_the_client_and_not_the_log(gateway):
    refusal = gateway.refusal([{"role": "user", "content": f"{SECRET}!"}])
    assert (refusal.code, SECRET in refusal.message, SECRET in gateway.errors) == (
        "template_refused",
        True,
        False,
    )


@pytest.mark.parametrize("headers", [{"Origin": "https://page.example"}, {"Host": "page.example"}])
def test_without_keys_a_web_page_cannot_use_it(gateway, headers):
    assert (
        gateway.http.post("/v1/chat/completions", json={"messages": HI}, headers=headers).status_code == 403
    )
    assert gateway.http.get("/healthz", headers=headers).status_code == 200


def test_keys_recording_and_a_graceful_stop(tmp_path, template):
    record = tmp_path / "traffic.jsonl"
    with serving(
        tmp_path, {"bot": template}, "--record", record, "--grace", 8, ROLECALL_GATEWAY_KEYS="old, new"
    ) as gateway:
        assert isinstance(gateway.refusal(), openai.AuthenticationError)
        statuses = [
            gateway.http.get(path).status_code for path in ("/healthz", "/readyz", "/metrics", "/v1/models")
        ]
        assert statuses == [200, 200, 401, 401]
        gateway.sdk.api_key, server = "new", gateway.servers["bot"]
        server.replies.append([*server.ids("One, "), 2.0, *server.ids("two<|im_end|>")])
        stream = gateway.ask(
            [*PRIVATE, {"role": "assistant", "content": "So: ", "prefix": True}], stream=True
        )
        server.replies.append([9, HANG])
        endless = gateway.ask(stream=True)
        gateway.process.send_signal(signal.SIGTERM)
        assert "".join(each.choices[0].delta.content or "" for each in stream) == "One, two"
        with pytest.raises(openai.APIError, match="The gateway stopped"):
            list(endless)
        assert gateway.process.wait(60) == 0
    [row] = map(json.loads, record.read_text().splitlines())
    body = read_body(row)
    assert (body.conversation.messages, body.unread) == (
        [*PRIVATE, {"role": "assistant", "content": "So: One, two"}],
        (),
    )
    assert record.stat().st_mode & 0o777 == 0o600
    done = subprocess.run([ROLECALL, "dataset", "bot.json", record, "--out", "train.jsonl"], cwd=tmp_path)
    assert (done.returncode, len((tmp_path / "train.jsonl").read_text().splitlines())) == (0, 1)


def test_what_can_never_be_served_is_refused_at_the_start(tmp_path, template):
    source = saved(template, tmp_path, "bot")
    with Scripted(template, "ollama") as ollama, Scripted(equipped_source("<|other|>", True)) as other:
        assert "rolecall export --format ollama" in failed_start(tmp_path, source, "--server", ollama.url)
        assert "another vocabulary: ID " in failed_start(tmp_path, source, "--server", other.url)
        assert "API keys" in failed_start(tmp_path, source, "--server", other.url, "--host", "0.0.0.0")
        assert "no JSONL file" in failed_start(tmp_path, source, "--server", other.url, "--record", source)


def test_a_server_is_waited_for_and_proven_again_when_it_comes_back(tmp_path, template):
    server = Scripted(template)
    server.usual = server.ids("Yes<|im_end|>")
    with running(tmp_path, saved(template, tmp_path, "bot"), "--server", server.url) as gateway:
        assert (gateway.refusal().status_code, gateway.http.get("/readyz").status_code) == (503, 503)
        with server:
            eventually(lambda: gateway.http.get("/readyz").is_success)
            assert gateway.ask().choices[0].message.content == "Yes"
        assert gateway.refusal().code in ("server_unreachable", "not_ready")
        server.template, asked = equipped_source("<|other|>", True), len(server.bodies)
        with server:
            eventually(lambda: "another vocabulary" in gateway.refusal().message)
            assert len(server.bodies) == asked
            server.template = template
            eventually(lambda: gateway.http.get("/readyz").is_success)
            assert gateway.ask().choices[0].message.content == "Yes"
