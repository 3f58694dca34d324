"""The `rolecall` command. Exit status: 0 fine, 1 errors or differences found, 2 bad input or usage.

Every child process imports this module again, so it imports little.
"""

import ast
import gc
import io
import os
import sys
from collections import UserDict
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperCommand, TyperGroup

from rolecall.errors import RolecallError
lazy from rolecall.cli.terminal import echo, print_json
lazy from rolecall.io.processes import exit_now
lazy from rolecall.io.torchless import hide_torch
lazy from rolecall.render import isolation

# In the order of the help. Each is a function in that module of this package.
_COMMANDS = {
    "play": "play.play",
    "render": "render.render",
    "decode": "decode.decode",
    "parse": "parse.parse",
    "check": "check.check",
    "rules": "check.rules",
    "diff": "diff.diff",
    "export": "export.export",
    "vocabulary": "vocabulary.vocabulary",
    "gateway": "gateway.gateway",
    "verify": "verify.verify",
    "dataset": "dataset.dataset",
    "evaluate": "evaluate.evaluate",
    "import": "importing.import_",
    "list": "importing.list_",
    "pull": "remote.pull",
    "push": "remote.push",
    "serve": "site.serve",
    "web": "site.web",
    "scheduler": "site.scheduler",
    "worker": "site.worker",
    "backup": "backups.backup",
    "restore": "backups.restore",
    "manage": "site.manage",
}
_BRIEF = ("render", "decode", "parse", "check", "diff", "export", "vocabulary")
_TIMELY = (*_BRIEF, "dataset")
_PASSING_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


class _Commands(UserDict[str, Any]):
    """Imports a command when it is asked for."""

    def __getitem__(self, name: str) -> Any:
        module, function = self.data[name].split(".")
        one = typer.Typer(add_completion=False, rich_markup_mode=None)
        add = one.command(name, context_settings=_PASSING_ON if name == "manage" else None)
        add(getattr(import_module(f"rolecall.cli.{module}"), function))
        return typer.main.get_command(one)


class _Group(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _Commands(_COMMANDS)

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """From the source, since importing every command takes several times as long."""
        listed = [TyperCommand(name, help=_docstring(*home.split("."))) for name, home in _COMMANDS.items()]
        TyperGroup(commands=listed).format_commands(ctx, formatter)


def _docstring(module: str, function: str) -> str | None:
    body = ast.parse(Path(__file__).with_name(f"{module}.py").read_bytes()).body
    return next(ast.get_docstring(f) for f in body if isinstance(f, ast.FunctionDef) and f.name == function)


app = typer.Typer(
    cls=_Group,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"rolecall {version('rolecall')}")
        raise typer.Exit


@app.callback()
def rolecall(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """See, version and serve the exact tokens that a chat model gets."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Tokens can be any text, whatever the locale can spell.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.argv[1:] in ([], ["--help"], ["--version"]):
        run()
    _prepare(sys.argv[1])
    try:
        run()
    except SystemExit as done:
        if sys.argv[1] not in _TIMELY or not isinstance(done.code, int):
            raise
        exit_now(done.code)  # Python would first free the tokenizers, piece by piece.


def _prepare(command: str) -> None:
    isolation.enable(processes=1)
    if command in _BRIEF:
        isolation.start_early()
    if command == "dataset":  # Arrow's own allocator hands each shard's memory back, and asks for it again.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if command in _TIMELY:
        # The collector would walk the objects of imports, or a batch of rows, again and again.
        gc.set_threshold(100_000)
        hide_torch()  # Then transformers needs no process of its own.


def run() -> None:
    """The command in `sys.argv`, without any change to the process."""
    try:
        app()
    except RolecallError as error:
        if "--json" in sys.argv[1:]:
            found = {"type": type(error).__name__, "message": error.message, "line": error.line}
            print_json({"error": found})
        echo(f"Error: {error}", err=True)
        sys.exit(2)
