import json
import os
import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.site.mock_hub import COMMIT
from tests.site.processes import eventually, living


def connect(site):
    return socket.create_connection(("127.0.0.1", urlsplit(site.started["url"]).port), timeout=60)


def ask(site, request):
    """The whole answer to a request that is written out by hand."""
    with connect(site) as connection:
        connection.sendall(f"{request}\r\nConnection: close\r\n\r\n".encode())
        return b"".join(iter(lambda: connection.recv(65536), b"")).decode()


@pytest.mark.parametrize("broker", ["filesystem", "redis"])
def test_a_first_start_imports_a_model_and_serves_its_bundle(serve, hub, broker, request):
    site = serve(**{"REDIS_URL": request.getfixturevalue("redis").url} if broker == "redis" else {})
    assert site.started["broker"] == broker
    assert "Importing org/model" in site.sign_up()
    site.post("/import/", model="org/gated")
    site.post("/import/", model="org/missing")

    first, gated, missing = site.finished_runs()
    assert first["state"] == "succeeded", first["error"]
    assert "is gated" in gated["error"]
    assert "no model named org/missing" in missing["error"]
    assert json.loads(site.get("/api/v1/templates/model/bundle"))["provenance"]["revision"] == COMMIT
    assert not any("safetensors" in path for path in hub.asked)
    assert (site.home / "broker").exists() == (broker == "filesystem")

    site.post(
        "/templates/model/versions/1/fork/", name="fork"
    )  # The web process now has render children too.
    assert site.stop(signal.SIGINT) == 0
    assert site.errors == ""


def test_the_link_is_printed_on_each_start_until_there_is_an_account(rolecall, serve):
    plain = rolecall("serve", "--port", "0", ROLECALL_FIRST_MODEL="none")
    assert any("/setup/" in line for line in plain.process.stdout)
    assert plain.stop(signal.SIGTERM) == 0
    second = serve(ROLECALL_FIRST_MODEL="none")
    assert "No templates yet" in second.sign_up()
    second.stop(signal.SIGTERM)
    assert serve(ROLECALL_FIRST_MODEL="none").started["setup_url"] is None
    assert plain.errors + second.errors == ""


def test_with_no_network_the_site_says_how_to_upload(serve, hub):
    hub.shutdown()
    hub.server_close()
    site = serve()
    site.finished_runs()
    assert "Rolecall works without a network" in site.sign_up()


def test_ctrl_c_in_the_middle_of_an_import_is_quiet_and_the_next_start_finishes_it(serve, hub):
    hub.open.clear()
    site = serve(ROLECALL_LEASE_SECONDS="3600")
    eventually(lambda: hub.asked)
    assert site.stop(signal.SIGINT) == 0
    assert site.errors == ""
    hub.open.set()
    assert [(run["state"], run["attempts"]) for run in serve().finished_runs()] == [("succeeded", 1)]


def test_no_child_outlives_a_killed_parent(serve):
    site = serve()
    site.finished_runs()
    site.sign_up()
    site.post("/templates/model/versions/1/fork/", name="fork")
    family = site.family()
    assert len(family) > 3
    site.process.kill()
    eventually(lambda: family.isdisjoint(living()))


def test_a_port_in_use_is_a_clear_error(rolecall):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        site = rolecall("serve", "--port", str(taken.getsockname()[1]))
        assert site.process.wait() == 2
    assert "is in use" in site.errors
    assert "Traceback" not in site.errors


def test_the_web_server_keeps_to_http_and_refuses_early(serve):
    site = serve(ROLECALL_FIRST_MODEL="none")
    assert "--token-control" in site.get("/static/registry/theme.css")
    assert ask(site, "HEAD /healthz HTTP/1.1\r\nHost: localhost").endswith("\r\n\r\n")
    assert "ROLECALL_ALLOWED_HOSTS" in ask(site, "GET /runs/ HTTP/1.1\r\nHost: elsewhere.example")
    refusal = ask(site, f"POST /import/files/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: {10**10}")
    assert " 413 " in refusal
    assert "ROLECALL_MAX_TOKENIZER_BYTES" in refusal
    upload = "POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}"
    assert "ROLECALL_MAX_TOKENIZER_BYTES" in ask(site, upload.format("/import/files/", 10**9))
    assert "ROLECALL_MAX_DATASET_BYTES" in ask(site, upload.format("/api/v1/datasets", 10**10))


def test_manage_passes_its_options_to_django(rolecall):
    check = rolecall("manage", "check", "--fail-level", "WARNING")
    assert "no issues" in check.process.stdout.read(), check.errors


NOTING_IMPORTS = """
import os, sys, threading
sys.modules.update(dict.fromkeys(("torch", "cupy", "accelerate")))

def note(event, args):
    if event == "import" and threading.current_thread() is not threading.main_thread():
        with open(os.environ["IMPORTS"], "a") as file:
            print(args[0], file=file)

sys.addaudithook(note)
"""


def test_the_site_is_imported_before_its_threads_start(serve, tmp_path):
    """Python fails a thread that imports a package while another begins with one of its modules."""
    (tmp_path / "sitecustomize.py").write_text(NOTING_IMPORTS)
    root = Path(__file__).parents[2]
    site = serve(PYTHONPATH=f"{tmp_path}{os.pathsep}{root}", IMPORTS=str(tmp_path / "imports"))
    site.sign_up()
    assert site.finished_runs()[0]["state"] == "succeeded"
    site.get("/templates/model/")
    inits = [
        root.joinpath(*name.split("."), "__init__.py") for name in (tmp_path / "imports").read_text().split()
    ]
    assert inits
    assert [init for init in inits if init.exists() and "\nfrom rolecall" in init.read_text()] == []
