"""`rolecall pull --format` and `rolecall import`."""

import json
import os
import signal
import sys
from types import SimpleNamespace

import pytest

import rolecall
from registry.models import OriginalFile, Run, Template
from registry.people.operations import tokens
from registry.versions.operations import labels, versions
from rolecall import exporting
from rolecall.cli import main, watching
from rolecall.formats.export import Target
from rolecall.formats.gguf import header_of_file
from tests.client.conftest import TOKEN
from tests.registry import small_model
from tests.registry.creating import create_template
from tests.registry.versions.test_import_sources import JINJA, small_gguf  # noqa: F401
from tests.registry.versions.test_upstream import hub  # noqa: F401
from workers import tasks


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, and gives its exit status and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["rolecall", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main.run()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def pull(command, registry, monkeypatch):
    monkeypatch.setenv("ROLECALL_TOKEN", TOKEN)
    return lambda *words: command("pull", "demo", "--url", registry.url, *words)


@pytest.fixture
def site(transactional_db, live_server, author, monkeypatch):
    """The live site. Its worker does the queued imports whenever the command sleeps."""

    def work(seconds):
        for run in Run.objects.filter(kind="import", state="queued"):
            tasks.import_model(run.pk)

    monkeypatch.setenv("ROLECALL_URL", live_server.url)
    monkeypatch.setenv("ROLECALL_TOKEN", tokens.create_token(author, "CI", "write"))
    monkeypatch.setattr("rolecall.client.importing.sleep", work)
    return live_server.url


def test_pull_writes_an_export_and_does_so_again_in_an_outage(pull, registry, tmp_path):
    expected = exporting.build(small_model.template(), "vllm", Target("demo", "org/model"))
    status, out, err = pull("--format", "vllm", "--out", "first", "--weights", "org/model")
    assert (status, err) == (0, "")
    assert expected.command in out
    registry.server_close()
    status, out, err = pull("--format", "vllm", "--out", "second", "--weights", "org/model", "--json")
    assert (status, json.loads(out)["stale"], json.loads(out)["version"]) == (0, True, 1)
    assert err.count("Warning: Using the last good copy") == 1
    for folder in ("first", "second"):
        assert {name: (tmp_path / folder / name).read_bytes() for name in expected.files} == expected.files


def test_a_pulled_bundle_loads_offline_and_keeps_its_name_and_number(pull, tmp_path):
    assert pull("--format", "bundle", "--out", "demo.json")[0] == 0
    assert rolecall.load(tmp_path / "demo.json") == small_model.template()
    found = json.loads((tmp_path / "demo.json").read_bytes())
    assert (found["name"], found["version"]) == ("demo", 1)


def test_a_lossy_pull_must_be_asked_for(pull, registry, tmp_path):
    with_tools = "{% if tools %}{{ tools | tojson(indent=3) }}{% endif %}" + small_model.SOURCE
    registry.release(small_model.template().replace(template=with_tools), 2)
    status, _, err = pull("--format", "ollama", "--out", "out")
    assert (status, "--lossy" in err, (tmp_path / "out").exists()) == (2, True, False)
    assert pull("--format", "ollama", "--out", "out", "--lossy")[0] == 0
    assert list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("words", "reason"),
    [("--format vllm", "--out"), ("--lossy", "--format"), ("--format x --out o", "vllm")],
)
def test_a_pull_with_options_that_do_not_fit_asks_nothing(pull, registry, words, reason):
    status, _, err = pull(*words.split())
    assert (status, reason in err, registry.asked) == (2, True, [])


def test_import_sends_a_ggufs_header_and_the_client_gets_its_template(site, command, small_gguf):  # noqa: F811
    os.truncate(small_gguf, 40 * 10**9)
    done = command("import", small_gguf, "--name", "mine")
    assert done[:2] == (0, f"Imported mine v1\n{site}/templates/mine/\n")
    assert bytes(OriginalFile.objects.get().data) == header_of_file(small_gguf)
    client = rolecall.Client()
    assert client.get("mine") is client.get("mine")
    assert client.get("mine", version=1) == rolecall.load(small_gguf)
    small_gguf.unlink()
    with pytest.raises(rolecall.RegistryError, match=r"has no label 'staging'\. It has production\."):
        client.get("mine", label="staging")


def test_a_name_with_dots_works_from_import_to_push(site, command, small_gguf, author, client):  # noqa: F811
    assert command("import", small_gguf, "--name", "Llama-3.1")[0] == 0
    assert rolecall.Client().get("llama-3.1") == rolecall.load(small_gguf)
    assert command("pull", "llama-3.1")[0] == 0
    assert rolecall.load("llama-3.1") == rolecall.load(small_gguf)
    assert command("push", "llama-3.1")[0] == 0
    client.force_login(author)
    for page in (
        "/templates/llama-3.1/",
        "/playground/llama-3.1/",
        "/templates/llama-3.1/versions/1/export/",
    ):
        assert client.get(page, follow=True).status_code == 200


def test_import_puts_a_template_file_on_each_kind_of_tokenizer(site, command, hub, author, tmp_path):  # noqa: F811
    create_template("base", small_model.template(), author)
    (tmp_path / "model").mkdir()
    for name, data in small_model.files().items():
        (tmp_path / "model" / name).write_bytes(data)
    (tmp_path / "mine.jinja").write_text(JINJA, encoding="utf-8-sig")
    for name, source in {"a": "model", "b": "org/model", "c": "registry:base@production"}.items():
        status, out, _ = command("import", source, "--name", name, "--template", "mine.jinja", "--json")
        assert (status, json.loads(out)["template"]) == (0, name)
        assert Template.objects.get(name=name).latest_version().sources == {"default": JINJA}


def test_a_folder_of_models_is_imported_past_a_bad_one_and_listed(site, command, hub, small_gguf, tmp_path):  # noqa: F811
    for folder in ("Llama-3.1", "Llama-3.1/checkpoint-5", "bad"):
        (tmp_path / "zoo" / folder).mkdir(parents=True)
        for name, data in small_model.files().items():
            (tmp_path / "zoo" / folder / name).write_bytes(b"{" if folder == "bad" else data)
    small_gguf.rename(tmp_path / "zoo/Tiny-Q4.gguf")
    assert "goes with one model" in command("import", "zoo", "org/model", "--name", "mine")[2]
    status, out, _ = command("import", "zoo", "org/model", "./gone")
    assert (status, "3 imported, 2 failed." in out, "is not valid JSON" in out) == (1, True, True), out
    listed = {each["name"]: each["source"] for each in json.loads(command("list", "--json")[1])}
    assert listed == {
        "llama-3.1": "zoo/Llama-3.1 (upload)",
        "model": "org/model",
        "tiny-q4": "zoo/Tiny-Q4.gguf (upload)",
    }
    assert (
        command("list", "llama")[1].split("\n")[1]
        == "llama-3.1  v1      production v1  zoo/Llama-3.1 (upload)"
    )
    status, out, _ = command("import", "zoo/Llama-3.1", "org/model", "--json")
    assert (status, [each["state"] for each in json.loads(out)["imports"]]) == (0, ["skipped"] * 2)


def test_an_import_that_cannot_be_done_says_why(site, command, tmp_path):
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/tokenizer.json").write_text("{")
    (tmp_path / "empty").mkdir()
    reasons = {
        "bad": "The import failed. tokenizer.json is not valid JSON",
        "empty": "holds no tokenizer",
        "bad/tokenizer.json": "Give a model's folder",
        "gone.gguf": "no file or folder",
        "registry:base": "needs --template",
    }
    for source, reason in reasons.items():
        status, _, err = command("import", source, "--name", "mine")
        assert (status, reason in err) == (2, True), err
    assert command("import", "bad", "--name", "mine", "--wait", "0")[1].startswith("Started run #")


def test_watching_pulls_each_release_and_repeats_a_command_that_failed(
    site, command, author, monkeypatch, tmp_path
):
    first = create_template("watched", small_model.template(), author)
    second = versions.save_version(
        first.template, first, first.to_template().replace(stop_strings=["END"]), author
    )
    labels.set_label(first, "staging", author)
    events = [
        (tmp_path / "ready").touch,
        lambda: labels.remove_label(first.template, "staging", author),
        lambda: labels.set_label(second.version, "staging", author),
        lambda: None,
        lambda: signal.raise_signal(signal.SIGTERM),
    ]
    monkeypatch.setattr(watching, "time", SimpleNamespace(sleep=lambda seconds: events.pop(0)()))
    run = "test -e ready && echo $ROLECALL_PULLED_VERSION >> ran"
    status, _, errors = command("pull", "watched", "--label", "staging", "--watch", "--exec", run)
    assert (status, (tmp_path / "ran").read_text()) == (0, "1\n2\n")
    assert (errors.count("The command failed"), errors.count("The files stay at v1")) == (1, 1)
    assert rolecall.load(tmp_path / "watched").stop_strings == ("END",)
    assert command("pull", "watched", "--exec", "true")[0] == 2
