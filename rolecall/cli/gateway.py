"""`rolecall gateway`."""

import json
import logging
import socket
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
lazy import httpx

from rolecall.cli.options import AsJson, TemplateFile
from rolecall.cli.remedies import NONE, Remedies, with_remedies
from rolecall.cli.remote import Url
from rolecall.cli.terminal import echo, print_result
lazy from rolecall.client.remote import Remote
lazy from rolecall.gateway import plans, serving


@with_remedies
def gateway(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...", help="NAME[@LABEL] in the registry, or a hub name, folder, GGUF or bundle."
        ),
    ],
    server: Annotated[
        list[str],
        typer.Option(metavar="URL", help="vLLM, SGLang or llama-server. Give one, or one for each source."),
    ],
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The server's model, if it has several.")
    ] = None,
    api_key: Annotated[
        list[str] | None, typer.Option(metavar="KEY", envvar="ROLECALL_SERVER_KEY", help="The server's key.")
    ] = None,
    host: Annotated[str, typer.Option(metavar="H", help="Beyond loopback, it needs --keys.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8400,
    keys: Annotated[
        str,
        typer.Option(
            metavar="KEY,...", envvar="ROLECALL_GATEWAY_KEYS", help="The API keys that clients may send."
        ),
    ] = "",
    record: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add each request and its reply to this JSONL dataset."),
    ] = None,
    name: Annotated[
        str,
        typer.Option("--name", metavar="NAME", help="Its name on the Servers page. By default the host's."),
    ] = "",
    workers: Annotated[
        int, typer.Option(metavar="N", min=1, max=64, help="Processes that render, for each template.")
    ] = 2,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, help="How long a server or a client may stall.")
    ] = 300,
    grace: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0.1, help="How long requests may go on once it is stopped."),
    ] = 60,
    template: TemplateFile = None,
    remedies: Remedies = NONE,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Serve OpenAI's chat API with a template, in front of an inference server that gets only token IDs.

    A label is followed, so a release or a rollback needs no restart.
    """
    _log_to_stderr(as_json)
    planned = plans.plans_of(
        sources, server, model or [], api_key or [], url, template, None if remedies == NONE else remedies.on
    )
    known = [each for key in keys.split(",") if (each := key.strip())]
    name = (name.strip() or socket.gethostname())[:100]
    settings = serving.Settings(host, port, known, name, workers, timeout, grace, record)
    remote = Remote(url, timeout=httpx.Timeout(5)) if any(plan.label for plan in planned) else None
    models = [plan.id for plan in planned]

    def announce(base: str) -> None:
        said = [f"Base URL: {base}", f"Models: {', '.join(models)}"]
        print_result(as_json, {"base_url": base, "models": models}, said)

    serving.serve(planned, settings, remote, announce)


class _Lines(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        line = {"time": time, "level": record.levelname, "message": record.getMessage()}
        echo(json.dumps(line) if self._as_json else " ".join(line.values()), err=True)


def _log_to_stderr(as_json: bool) -> None:
    """The client would repeat its warning at each poll, and aiohttp's messages can quote a request."""
    logging.getLogger().addHandler(logging.NullHandler())
    own = logging.getLogger("rolecall.gateway")
    own.addHandler(_Lines(as_json))
    own.setLevel(logging.INFO)
