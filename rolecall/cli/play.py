"""`rolecall play`."""

import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from rolecall.cli import apps
from rolecall.cli.inputs import expanded
from rolecall.cli.options import AsJson, LoaderName
from rolecall.cli.terminal import print_result
from rolecall.errors import RolecallError
from rolecall.formats import bare

USUAL_PORT = 8500


def play(
    source: Annotated[
        str | None,
        typer.Argument(
            help="A hub name, a model's folder, a GGUF, a bundle, or a Jinja file with no tokenizer."
        ),
    ] = None,
    template: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Follow this Jinja file as your editor saves it. Save writes it back."
        ),
    ] = None,
    loader: LoaderName = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help=f"By default {USUAL_PORT}, or any free one."),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False,
    as_json: AsJson = False,
) -> None:
    """Open the playground in the browser, with no account, database or worker."""
    if source and bare.is_jinja_file(source):
        if template:
            raise RolecallError("Give a model with --template, or a Jinja file alone.")
        template, source = Path(source), None
    if source is None and (template is None or not expanded(template).is_file()):
        raise RolecallError(f"There is no file {template}." if template else "Give a model, or a Jinja file.")

    def announce(link: str, single_use_link: str) -> None:
        print_result(as_json, {"url": link}, [link, "Ctrl-C stops it."])
        if not no_browser:
            webbrowser.open(single_use_link)

    ports = [USUAL_PORT, 0] if port is None else [port]
    apps.play(source, loader, template and expanded(template), ports, announce)
