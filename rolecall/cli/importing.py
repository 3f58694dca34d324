"""`rolecall import` and `rolecall list`."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from rolecall import limits
from rolecall.cli.inputs import read_input
from rolecall.cli.options import AsJson, LoaderName, TemplateFile
from rolecall.cli.remote import Url
from rolecall.cli.terminal import print_result
from rolecall.errors import RolecallError
lazy from rolecall.client import importing
lazy from rolecall.client.folders import answers
lazy from rolecall.client.importing import Outcome, Run
lazy from rolecall.client.local_models import models_of
lazy from rolecall.client.remote import Remote

Sources = Annotated[
    list[str],
    typer.Argument(
        help="Hub names, models' folders, GGUFs, folders of models, "
        "or registry:NAME[@LABEL] for a template's tokenizer.",
    ),
]


def import_(
    sources: Sources,
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="For one model. By default, it is the model's own.")
    ] = "",
    template: TemplateFile = None,
    loader: LoaderName = None,
    wait: Annotated[
        int, typer.Option(min=0, metavar="SECONDS", help="How long to wait for each. With 0, only start.")
    ] = 300,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Add models to the registry. Weights are never sent: of a GGUF, only the header is.

    If one of several fails, the others go on, and the exit status is 1.
    """
    models = [model for source in dict.fromkeys(sources) for model in models_of(source, is_named=bool(name))]
    if name and len(models) > 1:
        raise RolecallError(f"--name goes with one model, and these are {len(models)}.")
    file = importing.TemplateFile(template.name, read_input(template, limits.SOURCE)) if template else None
    with Remote(url) as remote:
        if len(models) > 1 or (models[0].within and not name):
            outcomes = importing.import_all(remote, models, file, loader, wait)
            _show_all(outcomes, remote.url, as_json)
            raise typer.Exit(int(any(outcome.state == "failed" for outcome in outcomes)))
        run = importing.wait(remote, importing.start(remote, models[0], name, file, loader), wait)
    about = _about(run, remote.url)
    if wait and not run.finished_at:
        raise RolecallError(
            f"The import is still {run.state} after {wait} s, and goes on. Follow it at {about['url']}"
        )
    done = f"Imported {run.template} v{run.version}" if run.template else f"Started run #{run.id}"
    print_result(as_json, about, [done, about["url"]])


def _about(run: Run, url: str) -> dict[str, Any]:
    page = f"{url}/templates/{run.template}/" if run.template else f"{url}/runs/{run.id}/"
    return run.model_dump(include={"id", "state", "template", "version"}) | {"url": page}


def _show_all(outcomes: list[Outcome], url: str, as_json: bool) -> None:
    rows, items = [], []
    for source, state, run, message in outcomes:
        about = _about(run, url) if run else {}
        items.append(about | {"source": source, "state": state, "message": message})
        rows.append((_WORDS.get(state, state), source, message or about["template"] or about["url"]))
    counts = ", ".join(f"{count} {word}" for word, count in Counter(row[0] for row in rows).items())
    print_result(as_json, {"imports": items}, [*_table(rows), f"{counts}.", f"{url}/templates/"])


_WORDS = {"succeeded": "imported", "queued": "started", "running": "started"}


def list_(
    words: Annotated[
        list[str] | None, typer.Argument(help="Only those with these words in their name or source.")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the registry's templates, with their labels and where each came from."""
    with Remote(url) as remote:
        found = list(remote.each(answers.Listed, "/templates", q=" ".join(words or ())))
    rows = [("NAME", "LATEST", "LABELS", "SOURCE")]
    for each in found:
        labels = ", ".join(f"{label} v{number}" for label, number in sorted(each.labels.items()))
        rows.append((each.name, f"v{each.latest_version}", labels, each.source))
    nothing = "No template matches." if words else "There are no templates. `rolecall import` adds some."
    print_result(as_json, [each.model_dump() for each in found], _table(rows) if found else [nothing])


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
