"""The manual's examples, in a folder that has the files that they name."""

import json

import pytest
import typer.main
from typer.testing import CliRunner

from rolecall.cli.main import app
from tests.docs.manual import PAGES, blocks, commands
from tests.models import corpus, write_model

# Their Python needs a site or a server, which these tests start.
RUN_ELSEWHERE = {
    "api.md": "tests/registry/web/test_api_docs.py",
    "client.md": "tests/client/test_examples.py",
}
WITH_PYTHON = [name for name in PAGES if blocks(name, "python") and name not in RUN_ELSEWHERE]
ON_FILES = {"check", "dataset", "decode", "diff", "export", "render", "rules", "vocabulary"}
MODEL_FOLDERS = ["MODEL", "model", "my-model", "my-fine-tune", "path/to/model", "pulled", "smollm2"]
MODEL_FOLDERS += ["../base/model", "../main/smollm2"]
FASTCHAT = {
    "name": "plain",
    "roles": ["### Human", "### Assistant"],
    "sep_style": "ADD_COLON_SINGLE",
    "sep": "\n",
}


def on_files(name):
    return [words for words in commands(name) if words[0] in ON_FILES and "cuda" not in words]


@pytest.fixture
def folder(tmp_path, monkeypatch, smollm, smollm_files, tiny_gguf):
    folder = tmp_path / "work"
    chat = json.dumps({"messages": [{"role": role, "content": "Hi"} for role in ("user", "assistant")]})
    pair = json.dumps({"prompt": "Hi", "chosen": "Hello", "rejected": "Go away"})
    files = {"chats.jsonl": chat, "traffic.jsonl": chat, "pairs.jsonl": pair, "xgen.json": FASTCHAT}
    edited = smollm.source.replace("helpful", "careful")
    write_model(folder, files | {"new.jinja": edited, "chat.jinja": edited})
    for name in MODEL_FOLDERS:
        write_model(folder / name, smollm_files.files)
    (folder / "model.gguf").symlink_to(tiny_gguf)
    (folder / "llama-3.1").symlink_to(corpus() / "models/llama-3.1")
    monkeypatch.chdir(folder)


@pytest.mark.parametrize("name", WITH_PYTHON)
def test_the_python_runs(name, folder):
    exec("\n".join(blocks(name, "python")), {})


@pytest.mark.parametrize("name", [name for name in PAGES if on_files(name)])
def test_the_commands_that_need_only_files_run(name, folder):
    for words in on_files(name):
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code in (0, 1), (words, result.output)
        assert result.output


@pytest.mark.parametrize("name", [name for name in PAGES if commands(name)])
def test_every_command_and_option_exists(name):
    known = typer.main.get_group(app).commands
    for command, *arguments in commands(name):
        known[command].make_context(command, arguments)
