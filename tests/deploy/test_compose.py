"""The Dockerfile and compose.yaml, as far as they can be tried with no engine."""

import json
import os
import signal
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from celery import Celery

from rolecall.site import environment
from tests.deploy import containers
from tests.deploy.containers import ROOT, ComposedPostgres, ComposedRedis
from tests.deploy.visitor import Visitor, log_of
from tests.programs import PLAIN_INSTALL, require
from tests.site.mock_hub import MockHub
from tests.site.processes import Command, eventually, free_port
from tests.site_fixtures import PASSWORD

CANARY = "canary-" + "in-the-input"
BUNDLE = "/api/v1/templates/model/bundle"


@pytest.mark.parametrize("name", containers.REQUIRED)
def test_compose_has_no_default_for_a_secret(tmp_path, name):
    result = containers.compose_config(tmp_path, containers.answers() | {name: ""})
    assert result.returncode != 0
    assert name in result.stderr


def test_compose_publishes_only_to_loopback_and_names_what_exists(tmp_path):
    services = containers.services(tmp_path, containers.answers())
    published = {name: each["ports"][0]["host_ip"] for name, each in services.items() if "ports" in each}
    assert published == {"web": "127.0.0.1", "gateway": "127.0.0.1"}
    assert [name for name, each in services.items() if "profiles" in each] == ["gateway", "gpu-worker"]
    assert "ROLECALL_SECRET_KEY" not in services["gateway"]["environment"]
    given = {name for name in services["web"]["environment"] if name.startswith("ROLECALL_")}
    assert given <= {setting.name for setting in environment.ALL}

    arguments = dict(line.split("=") for line in containers.instructions("ARG"))
    for_gpu = services["gpu-worker"]["build"]["args"]
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert for_gpu.keys() <= arguments.keys()
    assert {*arguments["EXTRAS"].split(","), *for_gpu["EXTRAS"].split(",")} <= extras.keys()


def test_the_builder_gets_what_the_dockerfile_copies_and_no_more():
    lines = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert lines[0] == "*"
    assert {line[1:] for line in lines if line.startswith("!")} == containers.copied().keys()


@pytest.fixture(scope="module")
def stack(tmp_path_factory, smollm_files):
    """Each service's command and environment, on Rolecall as built from the Dockerfile's copies alone.

    Only the addresses and /data are changed. The dependencies are the tests' own, without torch.
    """
    folder, values = tmp_path_factory.mktemp("compose"), containers.answers()
    services, installed = containers.services(folder, values), folder / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", installed]
    sources = containers.copy_sources(folder / "source")
    subprocess.run([*pip, "--constraint", "constraints.txt", "."], cwd=sources, check=True)

    with ExitStack() as started:
        hub = started.enter_context(MockHub(smollm_files.files))
        started.callback(hub.shutdown)
        postgres = started.enter_context(ComposedPostgres(services["postgres"]))
        redis = started.enter_context(ComposedRedis(services["redis"]))

        def start(name, *words):
            port = free_port()
            places = {"0.0.0.0": "127.0.0.1", "8000": str(port)}
            words = [places.get(word, word) for word in words or services[name]["command"]]
            variables = {
                key: value.replace("@postgres:5432", f"@127.0.0.1:{postgres.port}")
                .replace("@redis:6379", f"@127.0.0.1:{redis.port}")
                .replace("/data", str(folder / "data"))
                for key, value in (containers.image_environment() | services[name]["environment"]).items()
            }
            variables |= {
                "PATH": str(installed / "bin"),
                "PYTHONPATH": os.pathsep.join([str(installed), PLAIN_INSTALL["PYTHONPATH"]]),
                "HF_ENDPOINT": hub.url,
                "ROLECALL_FIRST_MODEL": "org/model",
            }
            command = Command(words, variables, folder / f"{name}-{port}.log")
            command.port, command.variables = port, variables
            started.callback(command.close)
            return command

        names = ["web", "web", "scheduler", "worker", "gpu-worker"]
        web, other, scheduler, worker, gpu = [each.ready() for each in [start(name) for name in names]]
        link = start("web", "rolecall", "manage", "setuplink").process.stdout.read().strip()
        author = started.enter_context(Visitor(web.port))
        author.sign_up(link)
        assert [run["state"] for run in web.finished_runs()] == ["succeeded"]
        yield SimpleNamespace(
            web=web,
            other=other,
            scheduler=scheduler,
            worker=worker,
            gpu=gpu,
            postgres=postgres,
            redis=redis,
            author=author,
            installed=installed,
            bearer={"Authorization": f"Bearer {author.new_token()}"},
            secrets=[PASSWORD, link.split("/")[-2], *(values[name] for name in containers.REQUIRED[1:])],
            health=services["postgres"]["healthcheck"]["test"][1:],
        )
        assert [each.stop(signal.SIGTERM) for each in (web, other, scheduler, worker, gpu)] == [0] * 5


def readiness(stack, **fields):
    def matching():
        response = stack.author.get("/readyz")
        return fields.items() <= response.json().items() and response.status_code

    return eventually(matching)


def logged(command, **fields):
    return eventually(lambda: [line for line in log_of(command) if fields.items() <= line.items()])[-1]


def test_processes_that_start_together_on_postgres_import_once_and_void_no_link(stack):
    assert {stack.web.started["importing"], stack.other.started["importing"]} == {"org/model", None}
    assert stack.web.started["setup_url"] is stack.other.started["setup_url"] is None
    assert len(stack.web.rows("SELECT id FROM registry_run WHERE kind = 'import'")) == 1


def test_the_services_serve_a_bundle_and_pass_their_health_checks(stack):
    assert stack.author.get("/static/registry/theme.css").status_code == 200
    assert stack.author.get("/playground/model/", follow_redirects=True).status_code == 200
    with Visitor(stack.other.port) as server:
        assert server.get(BUNDLE, headers=stack.bearer).json()["digest"].startswith("sha256:")
    assert readiness(stack, status="ok") == 200
    assert stack.gpu.started["queues"] == ["datasets", "models"]
    assert logged(stack.worker, message="run started", kind="import")["attempt"] == 1
    assert logged(stack.worker, message="run ended", kind="import")["state"] == "succeeded"

    _, *check = json.loads(containers.instructions("HEALTHCHECK")[0].partition("CMD")[2])
    for port, status in [(stack.web.port, 0), (free_port(), 1)]:
        words = [sys.executable, *(word.replace("8000", str(port)) for word in check)]
        assert subprocess.run(words, capture_output=True).returncode == status
    program, *options = (word.replace("5432", str(stack.postgres.port)) for word in stack.health)
    subprocess.run([require(program), *options], check=True)


def test_a_token_that_one_web_process_revokes_is_refused_by_the_other_at_once(stack):
    token = stack.author.post("/api/v1/tokens", json={"name": "brief", "scope": "read"}).json()
    bearer = {"Authorization": f"Bearer {token['secret']}"}
    with Visitor(stack.other.port) as server:
        assert server.get(BUNDLE, headers=bearer).status_code == 200
        stack.author.delete(f"/api/v1/tokens/{token['id']}").raise_for_status()
        assert server.get(BUNDLE, headers=bearer).status_code == 401


def test_without_redis_bundles_are_served_and_sign_in_limits_hold_across_processes(stack):
    stack.redis.stop()
    try:
        assert readiness(stack, status="degraded", broker="down") == 200
        with Visitor(stack.web.port) as one, Visitor(stack.other.port) as two:
            assert one.get(BUNDLE, headers=stack.bearer).status_code == 200
            guesses = [
                each.submit("/accounts/login/", login="nobody", password="no") for each in [one, two] * 6
            ]
            assert ["Too many" in guess.text for guess in guesses] == [False] * 10 + [True] * 2
            assert two.submit("/accounts/login/", login="author", password=PASSWORD).status_code == 302
    finally:
        stack.redis.start()
    assert readiness(stack, status="ok") == 200


def test_without_postgres_the_site_is_alive_and_not_ready(stack):
    stack.postgres.stop()
    try:
        assert readiness(stack, status="unavailable", database="down") == 503
        assert stack.author.get("/healthz").status_code == 200
        upload = stack.author.post("/api/v1/datasets", files={"file": bytes(3_000_000)}, headers=stack.bearer)
        assert upload.status_code == 503
        eventually(lambda: "cannot use the database" in stack.scheduler.errors)
    finally:
        stack.postgres.start()
    assert readiness(stack, status="ok") == 200


def test_no_process_logs_a_secret_or_a_conversation(stack):
    author, messages = stack.author, [{"role": "user", "content": CANARY}]
    rows = json.dumps({"messages": [*messages, {"role": "assistant", "content": CANARY}]})
    assert author.post(
        "/api/v1/templates/model/versions/1/encode", json={"conversation": messages}
    ).is_success
    dataset = author.post("/api/v1/datasets", files={"file": (f"{CANARY}.jsonl", rows)}).json()
    author.post(
        f"/api/v1/datasets/{dataset['id']}/runs", json={"template": "model", "version": 1}
    ).raise_for_status()
    assert [run["state"] for run in stack.web.finished_runs("dataset")] == ["succeeded"]
    eventually(lambda: '"shard ended"' in stack.worker.errors + stack.gpu.errors)

    # PostgreSQL's error quotes the whole row.
    stack.web.rows("ALTER TABLE registry_apitoken ADD CHECK (name = 'a test') NOT VALID")
    failed = author.post("/api/v1/tokens", json={"name": CANARY})
    line = logged(stack.web, request_id=failed.headers["X-Request-ID"], level="error")
    assert "CheckViolation (23514)" in line["error"]
    assert any(str(stack.installed / "rolecall/_site/registry") in place for place in line["traceback"])

    with Celery(set_as_current=False, broker=stack.web.variables["REDIS_URL"]) as sender:
        sender.conf.broker_transport_options = {"global_keyprefix": "rolecall:"}
        for task in ("workers.unknown", "workers.import_model"):
            sender.send_task(task, [CANARY], queue="imports")
    eventually(lambda: all(text in stack.worker.errors for text in ("unregistered task", "ValueError")))

    secrets = [CANARY, *stack.secrets, stack.bearer["Authorization"].split()[1], *author.cookies.values()]
    for command in (stack.web, stack.other, stack.scheduler, stack.worker, stack.gpu):
        said = json.dumps([command.started, *log_of(command)])
        assert [secret for secret in secrets if secret in said] == []
