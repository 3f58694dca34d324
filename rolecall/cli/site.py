"""The site's commands. Each imports Django only when it runs, so the other commands start fast."""

from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

from rolecall.cli.terminal import print_result
lazy from rolecall import site
lazy from rolecall.cli import apps
lazy from rolecall.site import environment
lazy from rolecall.site.listening import Started

_Json = Annotated[bool, typer.Option("--json", help="Print the start-up line as JSON.")]
_Host = Annotated[str, typer.Option(help="The address to listen on.")]
_Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")]
_SetupLink = Annotated[
    bool,
    typer.Option(
        "--setup-link", help="Print the link that creates the first account, as `manage setuplink` does."
    ),
]
_Queues = Annotated[
    str,
    typer.Option(
        show_default="all",
        help="The queues to take, separated by commas: imports, default, datasets, models.",
    ),
]


def serve(host: _Host = "127.0.0.1", port: _Port = 8000, as_json: _Json = False) -> None:
    """Run the site: the web server, a worker, the scheduler and the sweeper."""
    apps.serve(host, port, partial(_announce, as_json))


def web(
    host: _Host = "127.0.0.1", port: _Port = 8000, setup_link: _SetupLink = False, as_json: _Json = False
) -> None:
    """Migrate the database, then run the web server alone. It needs a scheduler and a worker beside it."""
    apps.serve_web(host, port, setup_link, partial(_announce, as_json))


def scheduler(as_json: _Json = False) -> None:
    """Run the scheduler and the sweeper alone, beside `rolecall web`."""
    line = "The scheduler is running. Ctrl-C stops it."
    apps.schedule(lambda: print_result(as_json, {"event": "scheduling"}, [line]))


def worker(queues: _Queues = "", as_json: _Json = False) -> None:
    """Run one more worker, on the same data folder or the same database and Redis as the site."""
    broker, taken = environment.broker_name(), environment.queues(queues)
    line = f"The worker is taking runs from the {broker} broker ({', '.join(taken)}). Ctrl-C stops it."
    event = {"event": "working", "broker": broker, "queues": taken}
    apps.work(lambda: print_result(as_json, event, [line]), taken)


def manage(context: typer.Context) -> None:
    """Run a Django management command, such as `changepassword NAME`."""
    site.manage(["rolecall manage", *context.args])


def _announce(as_json: bool, started: Started) -> None:
    lines = [
        f"Rolecall is running at {started.url}",
        f"  Listening  {started.listening}",
        f"  Database   {started.database}",
        f"  Storage    {started.storage}",
        f"  Broker     {started.broker}",
    ]
    if started.importing:
        lines.append(f"Importing {started.importing}.")
        lines.append(f"With no network, upload a model's files at {started.url}/import/files/")
    if started.setup_url:
        lines += ["", "Create the first account with this one-time link:", f"  {started.setup_url}"]
    elif started.needs_account:
        lines += [
            "",
            "This site is new: it has no account. `rolecall manage setuplink` lets the first person in.",
        ]
    alone = "This is the web server alone. It needs a scheduler and a worker beside it."
    lines += ["", "Ctrl-C stops everything." if started.worker_pid else alone]
    print_result(as_json, {"event": "serving", **asdict(started)}, lines)
