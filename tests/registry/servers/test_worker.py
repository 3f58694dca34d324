"""The run itself, against servers that these tests start."""

import json
import re
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from django.utils.html import escape

from registry.models import Run, Server
from registry.servers.operations import servers, verifications
from registry.versions.operations import labels
from registry.versions.operations.versions import save_version
from rolecall import vocabulary
from rolecall.formats import llama_cpp
from rolecall.formats.export import Target
from tests.registry.activity.servers import Receiver
from tests.registry.creating import create_template
from tests.registry.servers.conftest import KEY, told
from tests.servers import mocks
from tests.site.processes import eventually, free_port
from tests.workers.inline import do_waiting, waiting
from workers import tasks


@pytest.fixture
def receiver(monkeypatch):
    with Receiver() as server:
        handler = server.RequestHandlerClass
        monkeypatch.setattr(handler, "do_GET", handler.do_POST, raising=False)
        yield server


@pytest.fixture
def work(transactional_db):
    """Hands a server's newest run to the worker's task, and gives what it found."""

    def perform(server):
        newest = server.verifications.latest("pk")
        tasks.verify_server(newest.run_id)
        return server.verifications.get(pk=newest.pk)

    return perform


def test_a_real_server_matches_then_is_behind_then_differs(
    work, llama_server, tiny_gguf, registration, version, reword, admin, signed_in
):
    url = llama_server(f"llama-server -m {shlex.quote(str(tiny_gguf))} --jinja --api-key {KEY}")
    labels.set_label(version, "staging", admin)
    server = servers.register(registration(url=url, label="staging", api_key=KEY), admin)
    found = work(server)
    assert (found.state, found.matched, found.result["server"]) == ("matches", version, "llama.cpp")

    labels.set_label(reword("careful"), "staging", admin)
    labels.set_label(reword("cheerful"), "staging", admin)
    found = work(server)
    assert (found.state, found.summary) == ("older", "Not yet updated: it matches v1, and should serve v3.")
    assert "still on v1" in signed_in.get("/servers/").text

    labels.set_label(found.version, "canary", admin)
    servers.update(server, registration(url=url, label="canary"), admin)
    found = work(server)
    page = signed_in.get(server.get_absolute_url()).text
    assert (found.state, found.result["differences"][0]["cause"]) == ("differs", "template")
    assert all(
        words in page for words in ("cheerful</mark>", "helpful</mark>", "Remedy:", "format=llama-cpp")
    )

    servers.update(server, registration(url=url, label="canary", api_key=""), admin)
    found = work(server)
    assert found.state == "needs-key"
    assert "key" in found.summary


def test_an_untouched_real_server_is_still_on_v1_when_no_conversation_shows_the_change(
    work, llama_server, tiny_gguf, registration, smollm, admin, signed_in, tmp_path
):
    first = create_template("shop", smollm.replace(stop_strings=["\n###"]), admin)
    export = llama_cpp.export(first.to_template(), Target("shop", str(tiny_gguf)))
    for name, data in export.files.items():
        (tmp_path / name).write_bytes(data)
    labels.set_label(first, "staging", admin)
    server = servers.register(
        registration(first.template, url=llama_server(export.command), label="staging"), admin
    )
    assert work(server).state == "matches"

    def after(**changes):
        point(server, first, admin, **changes)
        found = work(server)
        assert (found.state, found.matched) == ("older", first)
        assert "still on v1" in signed_in.get("/servers/").text
        return found.result, signed_in.get(server.get_absolute_url()).text

    result, page = after(stop_strings=[])
    assert (result["stops"]["extra"], "1 extra" in page, "Not in v2" in page) == (["\n###"], True, True)
    result, page = after(template=without_no_think(smollm))
    [source] = [each for each in result["differences"] if each["fails"]]
    assert (source["cause"], escape(source["title"]) in page) == ("source", True)

    point(server, first, admin, allow={"user": ["<|im_end|>"]})
    assert work(server).state == "matches"
    wider = vocabulary.edit(first.to_template(), add=["zyzzyva"])
    labels.set_label(save_version(first.template, first, wider, admin).version, "staging", admin)
    found = work(server)
    assert (found.state, found.matched.number) == ("older", 4)


def test_a_server_that_does_not_tell_its_source_is_said_to_be_on_no_version(
    work, registration, version, smollm, tokenizer, reword, admin, signed_in
):
    def shown():
        work(server)
        found = signed_in.get(f"/api/v1/servers/{server.pk}").json()["verification"]
        page = signed_in.get(server.get_absolute_url()).text
        assert found["matched"] is None
        assert "--enable-tokenizer-info-endpoint" in page
        return (
            found["state"],
            found["resembles"],
            re.search(r'class="pill[ \w]*">(.*?)<', page.split("<h1>")[1])[1],
        )

    labels.set_label(version, "staging", admin)
    with mocks.serving(mock := mocks.Vllm(tokenizer, smollm.source)) as url:
        server = servers.register(registration(url=url, label="staging"), admin)
        assert shown() == ("no-difference-found", None, "no difference found")
        point(server, version, admin, template=smollm.source + "{# Edited. #}")
        assert shown() == ("no-difference-found", 1, "cannot tell v2 from v1")
        labels.set_label(reworded := reword(), "staging", admin)
        assert shown() == ("differs", 2, "differs, may be on v2")
        mock.source = reworded.sources["default"]
        verifications.verify(server, admin)
        assert shown() == ("no-difference-found", None, "no difference found")
    assert told() == []


def point(server, parent, admin, **changes):
    version = save_version(parent.template, parent, parent.to_template().replace(**changes), admin).version
    labels.set_label(version, server.label, admin)


def without_no_think(template):
    source = template.source.replace("message['content']", "message['content'].replace(' /no_think', '')")
    assert source != template.source
    return source


def test_a_server_that_hangs_holds_up_no_other(work, receiver, registration, admin):
    let_go = threading.Event()
    receiver.answers.append(lambda _: let_go.wait(60))
    slow = servers.register(registration(name="slow", url=receiver.url), admin)
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(tasks.verify_server, slow.verifications.get().run_id)
            pool.submit(connections.close_all)
            eventually(lambda: receiver.received)
            down = servers.register(registration(name="down", url=f"http://127.0.0.1:{free_port()}"), admin)
            assert work(down).state == "unreachable"
            assert slow.verifications.get().state == "checking"
        finally:
            let_go.set()
    assert work(slow).state == "unreachable"


def test_a_key_that_the_server_says_back_is_not_kept(db, receiver, registration, admin, client, caplog):
    said = json.dumps({"error": {"message": f"Bad key {KEY}"}}).encode()
    receiver.answers += [lambda handler: handler.answer(401, said)] * 20
    server = servers.register(registration(url=receiver.url, api_key=KEY), admin)
    do_waiting("verify_server")
    assert receiver.received[0].headers["authorization"] == f"Bearer {KEY}"
    assert server.verifications.get().state == "needs-key"
    client.force_login(admin)
    page = client.get(server.get_absolute_url()).text
    assert ("needs a key" in page, "Give its API key" in page, "unreachable" in page) == (True, True, False)
    assert KEY not in str([*server.verifications.values(), *Run.objects.values(), caplog.text])


def test_a_name_that_has_turned_private_is_not_called(db, receiver, names, registration, admin):
    names["llm.example"] = ["93.184.215.14"]
    servers.register(registration(url=f"http://llm.example:{receiver.port}", allow_private=False), admin)
    names["llm.example"] = ["127.0.0.1"]
    do_waiting("verify_server")
    found = Server.objects.get().verifications.get()
    assert (found.state, receiver.received, waiting("verify_server")) == ("unreachable", [], [])
    assert "loopback address 127.0.0.1 is refused" in found.summary
