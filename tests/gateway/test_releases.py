"""A gateway that follows labels of the real site, and what the site then shows."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from registry.models import Gateway
from registry.people.operations import tokens
from registry.servers.queries import traffic
from registry.versions.operations import labels
from registry.versions.operations.versions import save_version
from tests.checks.equipped import equipped_source
from tests.client.conftest import TOKEN, Registry
from tests.gateway.conftest import HI, running
from tests.gateway.scripted import Scripted
from tests.registry.creating import create_template
from tests.replies.written import in_bytes
from tests.site.processes import eventually

SECRET = "my-private-words"


@pytest.fixture(scope="module")
def versions():
    first = in_bytes("qwen3")
    return first, first.replace(template="Second." + first.source)


@pytest.fixture
def server(versions):
    with Scripted(versions[0]) as found:
        found.usual = [*found.ids("Yes"), 0.02, *found.ids("<|im_end|>")]
        yield found


def version_of(gateway, model="any"):
    return int(gateway.ask(model=model).system_fingerprint.split(":")[1][1:])


def test_a_release_and_a_rollback_under_load_lose_no_request(tmp_path, versions, server):
    with Registry() as registry, ExitStack() as stack:
        registry.release(versions[0], 1)
        settings = {
            "ROLECALL_URL": registry.url,
            "ROLECALL_TOKEN": TOKEN,
            "ROLECALL_CACHE": str(tmp_path / "cache"),
        }
        gateway = stack.enter_context(running(tmp_path, "demo", "--server", server.url, **settings))
        server.replies.append([*server.ids("Slow"), *[0.1] * 150, *server.ids("ly<|im_end|>")])
        in_flight, done, seen = gateway.ask(stream=True), threading.Event(), []

        def load(number):
            while not done.is_set():
                answer = gateway.streamed() if number % 2 else gateway.ask()
                assert answer.choices[0].message.content == "Yes"
                seen.append(answer.system_fingerprint)

        with ThreadPoolExecutor(4) as pool:
            loads = [pool.submit(load, number) for number in range(4)]
            try:
                for number in (2, 1):
                    registry.release(versions[number - 1], number)
                    eventually(lambda number=number: version_of(gateway) == number)
            finally:
                done.set()
            assert [each.result() for each in loads] == [None] * 4
        assert set(seen) == {f"demo:v{number}:{each.digest}" for number, each in enumerate(versions, 1)}
        assert {tuple(each) for each in server.prompts} == {
            tuple(each.encode(HI, add_generation_prompt=True).ids) for each in versions
        }
        chunks = list(in_flight)
        assert "".join(each.choices[0].delta.content or "" for each in chunks) == "Slowly"
        assert {each.system_fingerprint[:7] for each in chunks} == {"demo:v1"}
        assert gateway.counted("failed") == 0

        registry.release(equipped_source("<|other|>{{ messages }}", True), 3)
        eventually(lambda: "the one before it goes on" in gateway.errors)
        assert (version_of(gateway), gateway.counted("stale")) == (1, 1)
        registry.release(versions[1], 2)
        eventually(lambda: version_of(gateway) == 2)
        eventually(lambda: len(gateway.family()) <= 4)  # The workers of earlier versions have ended.

    with running(tmp_path, "demo@production", "--server", server.url, **settings) as gateway:
        assert (version_of(gateway), "last good copy" in gateway.errors) == (2, True)


def test_the_site_shows_each_gateway_and_each_versions_counts(
    tmp_path, transactional_db, live_server, author, client, versions, server
):
    first = create_template("bot", versions[0], author)
    second = save_version(first.template, first, versions[1], author).version
    labels.set_label(first, "staging", author)
    settings = {
        "ROLECALL_URL": live_server.url,
        "ROLECALL_TOKEN": tokens.create_token(author, "edge", "gateway"),
    }
    with running(
        tmp_path, "bot@staging", "bot", "--server", server.url, "--name", "<edge>", **settings
    ) as gateway:
        assert gateway.refusal(model="bot@canary").status_code == 404
        assert (gateway.ask(model="bot").model, version_of(gateway, "bot@staging")) == ("bot@production", 1)
        labels.set_label(second, "staging", author)
        eventually(lambda: gateway.sdk.models.retrieve("bot@staging").version == 2)
        server.say("A </think>")
        gateway.ask([{"role": "user", "content": f"{SECRET}<|im_end|>"}], "bot@staging")
        gateway.ask(model="bot@staging", max_tokens=1)
        eventually(lambda: [each.version.number for each in traffic.running()] == [1, 2])
        client.force_login(author)
        page = client.get("/servers/").text
        assert ("&lt;edge&gt;" in page, page.count(">serving<"), page.count("Roll back…")) == (True, 2, 1)
        assert gateway.stop(signal.SIGTERM) == 0

    [staging] = traffic.by_label("bot", "staging")
    counts = [
        {key: each.counts[key] for key in ("requests", "stop", "length", "unparsed", "neutralized")}
        for each in staging.versions
    ]
    assert [list(each.values()) for each in counts] == [[2, 1, 1, 1, 1], [1, 1, 0, 0, 0]]
    assert (Gateway.objects.get().has_stopped, list(traffic.running())) == (True, [])
    assert "Not parsed" in client.get("/templates/bot/labels/staging/").text
    assert SECRET not in client.get("/api/v1/gateways").text
