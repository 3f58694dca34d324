"""The `rolecall` command. Exit status: 0 fine, 1 errors or differences found, 2 bad input or usage."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from rolecall.cli import (
    backups,
    check,
    dataset,
    decode,
    diff,
    evaluate,
    export,
    remote,
    render,
    site,
    verify,
    vocabulary,
)
from rolecall.cli.terminal import echo, print_json
from rolecall.errors import RolecallError
from rolecall.render import isolation

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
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


app.command()(render.render)
app.command()(decode.decode)
app.command()(check.check)
app.command()(check.rules)
app.command()(diff.diff)
app.command()(export.export)
app.command()(vocabulary.vocabulary)
app.command()(verify.verify)
app.command()(dataset.dataset)
app.command()(evaluate.evaluate)
app.command("import")(remote.import_)
app.command()(remote.pull)
app.command()(remote.push)
app.command()(site.serve)
app.command()(site.web)
app.command()(site.scheduler)
app.command()(site.worker)
app.command()(backups.backup)
app.command()(backups.restore)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(site.manage)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Tokens can be any text, whatever the locale can spell.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    isolation.enable(processes=1)
    try:
        app()
    except RolecallError as error:
        if "--json" in sys.argv[1:]:
            found = {"type": type(error).__name__, "message": error.message, "line": error.line}
            print_json({"error": found})
        echo(f"Error: {error}", err=True)
        sys.exit(2)
