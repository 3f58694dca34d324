"""What the command imports before it does its work."""

import json

import pytest
import typer.main
from typer.core import TyperGroup

from rolecall.cli.main import app


def imported(done):
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines() if "|" in line}


def test_the_help_lists_what_the_commands_say_of_themselves():
    group = typer.main.get_group(app)
    loaded = TyperGroup(commands=dict(group.commands))

    def listing(lister):
        context = group.context_class(group)
        formatter = context.make_formatter()
        lister.format_commands(context, formatter)
        return formatter.getvalue()

    assert listing(group) == listing(loaded)
    assert "Show the tokens" in listing(group)


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_the_help_imports_no_library_of_a_command(rolecall, option):
    modules = imported(rolecall(option, PYTHONPROFILEIMPORTTIME="1"))
    assert "typer" in modules
    assert not modules & {"jinja2", "tokenizers"}


def test_a_misspelled_command_gets_a_suggestion(rolecall):
    done = rolecall("rendr")
    assert done.returncode == 2
    assert "'render'" in done.stderr


def test_render_imports_only_what_it_needs(rolecall, smollm_files, tmp_path):
    for name, data in smollm_files.files.items():
        (tmp_path / name).write_bytes(data)
    chat = json.dumps([{"role": "user", "content": "Hi"}])
    settings = {"PYTHONPROFILEIMPORTTIME": "1", "ROLECALL_CACHE": str(tmp_path / "cache")}
    modules = imported(rolecall("render", ".", "-", stdin=chat, **settings))
    assert "tokenizers" in modules
    assert not modules & {"transformers", "numpy", "httpx", "gguf", "huggingface_hub", "django"}
