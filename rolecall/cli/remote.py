"""`rolecall pull` and `rolecall push`. They import httpx only when they run, as the others need none."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from rolecall import exporting
from rolecall.cli import exported
from rolecall.cli.options import AsJson, Lossy, Weights
from rolecall.cli.terminal import echo, print_result
from rolecall.errors import RolecallError
lazy from rolecall.cli import watching
lazy from rolecall.client.client import Client, Fetched
lazy from rolecall.client.copies import logger
lazy from rolecall.client.folders import answers, pulling, pushing
lazy from rolecall.client.remote import RegistryError, Remote

Url = Annotated[
    str | None,
    typer.Option(
        "--url", metavar="URL", help="The registry, by default ROLECALL_URL. The token is ROLECALL_TOKEN."
    ),
]


def pull(
    name: Annotated[str, typer.Argument(help="The template's name in the registry.")],
    label: Annotated[str | None, typer.Option(help="By default the folder's label, or production.")] = None,
    version: Annotated[int | None, typer.Option(min=1, metavar="N", help="A version, by number.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="By default NAME, or the current folder if it holds NAME."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite edits that were not pushed.")] = False,
    kind: Annotated[
        str | None,
        typer.Option("--format", metavar="F", help="Write a server's files to --out, in a format of export."),
    ] = None,
    weights: Weights = "",
    lossy: Lossy = False,
    watch: Annotated[bool, typer.Option("--watch", help="Go on, and pull whenever the label moves.")] = False,
    command: Annotated[
        str | None,
        typer.Option("--exec", metavar="COMMAND", help="With --watch, run this in a shell after each pull."),
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Write a version as a folder of Jinja files and one settings file, to keep in git.

    With --format, write a server's files instead: from the last good copy, if the registry is down.
    """
    if label and version:
        raise RolecallError("Give either --label or --version.")
    if (watch and version) or (command and not watch):
        raise RolecallError("--exec goes with --watch, and --watch follows a label.")
    if kind is None and (weights or lossy):
        raise RolecallError("--weights and --lossy go with --format.")
    name = pulling.template_name(name)
    followed = label or pulling.PRODUCTION

    def once() -> int:
        nonlocal followed
        if kind is not None:
            to = _destination(kind.lower(), out, weights)
            got = _fetch(name, label, version, url)
            about = {"name": name, "version": got.version, "stale": got.stale, "problem": got.problem}
            report = exported.write(got.template, to, exported.target_of(name, weights), lossy, got.version)
            exported.show(about | report, as_json)
            return got.version
        with Remote(url) as remote:
            done = pulling.pull(remote, name, out, label, version, force)
        verb, followed = "now holds" if done.written else "already holds", done.label
        line = f"{done.path}/ {verb} v{done.version} of {done.name}, digest {done.digest}"
        print_result(as_json, done._asdict() | {"path": str(done.path)}, filter(None, [line, done.note]))
        return done.version

    if watch:
        with Remote(url) as registry:
            watching.watch(lambda: pulling.labelled(registry, name, followed), once, command)
    else:
        once()


def _destination(kind: str, out: Path | None, weights: str) -> exported.Destination:
    exporting.check_format(kind)
    if out is None:
        raise RolecallError("With --format, say where to write with --out.")
    return exported.Destination(kind, out, exported.read_of(weights))


class _Warnings(logging.Handler):
    """A warning can quote the registry's answer, which must not reach a terminal as it is."""

    def emit(self, record: logging.LogRecord) -> None:
        echo(f"Warning: {record.getMessage()}", err=True)


def _fetch(name: str, label: str | None, version: int | None, url: str | None) -> Fetched:
    """Through the client, so that it works in an outage too."""
    logger.addHandler(handler := _Warnings())
    try:
        fetched = Client(url).fetch(name, label, version)
    finally:
        logger.removeHandler(handler)
    # A stored bundle never changes, so if it lacks the model's settings, only its version has them.
    if fetched.template.model_settings is None and not fetched.stale:
        # The export still works without them, and says that it lacks them.
        with suppress(RegistryError), Remote(url) as remote:
            settings = answers.version(remote, name, fetched.version).model_settings
            return replace(fetched, template=replace(fetched.template, model_settings=settings))
    return fetched


def push(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that pull wrote.")] = Path(),
    title: Annotated[str, typer.Option(help="The change's title. A new title opens a new change.")] = "",
    description: Annotated[str, typer.Option(help="A new change's description, in Markdown.")] = "",
    label: Annotated[str | None, typer.Option(help="The label to move. By default the folder's.")] = None,
    change: Annotated[int | None, typer.Option(min=1, metavar="N", help="Add to this change.")] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Replace a head that the folder has not seen, or push content again."),
    ] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Open a change with a folder's edits, or add them to the change that an earlier push opened."""
    with Remote(url) as remote:
        done = pushing.push(remote, folder, pushing.Proposal(title, description, label, change, force))
    lines = [done.message, done.change.url] if done.change else [done.message]
    print_result(as_json, done._asdict() | {"change": done.change and done.change.model_dump()}, lines)
