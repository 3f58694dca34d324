"""`rolecall dataset`. What needs numpy or pyarrow is imported only when it runs."""

from datetime import datetime
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any, Literal

import typer

from rolecall.cli.findings import errors_in, warn_before_training
from rolecall.cli.inputs import open_template
from rolecall.cli.options import AsJson, LoaderName, Source, TemplateFile
from rolecall.cli.remedies import NONE, Remedies, variables_of, with_remedies
from rolecall.cli.terminal import echo, print_json, sigterm_as_interrupt
from rolecall.conversation import Conversation
from rolecall.errors import FieldError
from rolecall.formats.model_config import context_limit_of
from rolecall.formats.outputs import Inputs
from rolecall.requests.shapes import Shape
from rolecall.runs.flags import FLAGS, KEEPABLE, NEVER_WRITTEN
from rolecall.runs.methods import MethodChoice
lazy from rolecall.cli import dataset_report
lazy from rolecall.runs.datasets import NoExamplesError, Settings, files, run_file

_DROPPED = tuple(flag for flag in FLAGS if flag not in NEVER_WRITTEN)
_DATASET_ENDINGS = (".jsonl", ".csv", ".tsv", ".parquet", ".gz")


@with_remedies
def dataset(
    source: Source,
    file: Annotated[Path, typer.Argument(help="JSONL, JSON, Parquet or CSV, which may be gzipped.")],
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Write the examples to this .parquet or .jsonl file.")
    ] = None,
    template: TemplateFile = None,
    loader: LoaderName = None,
    against: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Report the rows that change from this version.")
    ] = None,
    method: Annotated[
        MethodChoice,
        typer.Option(
            help="What the examples are for. By default pairs are for DPO, labelled rows for KTO, "
            "and other rows for SFT. SFT trains only the chosen and the good answers."
        ),
    ] = "auto",
    replies: Annotated[
        Literal["fewest", "all", "last", "each"],
        typer.Option(
            help="Train on all replies in the fewest examples that have each as it is served, "
            "on all in one example, on the last, or on each in an example of its own."
        ),
    ] = "fewest",
    shape: Annotated[Shape | None, typer.Option(help="The shape of the rows, if it is not detected.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="TOKENS", min=0, help="The context limit: the model's by default, 0 for none."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="FLAG", help=f"Leave such rows out of the output: {', '.join(_DROPPED)}."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FLAG", help=f"Put back rows that are left out by default: {', '.join(KEEPABLE)}."
        ),
    ] = None,
    variable: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A variable for each row that lacks it, as JSON or text."),
    ] = None,
    now: Annotated[
        str | None, typer.Option(metavar="TIME", help="The template's clock, such as 2025-01-31T12:00.")
    ] = None,
    flagged: Annotated[
        Path | None, typer.Option(metavar="PATH", help="List the rows behind each count in this .jsonl file.")
    ] = None,
    backend: Annotated[
        Literal["auto", "cpu", "cuda"], typer.Option(help="Where to tokenize. The IDs are the same.")
    ] = "auto",
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most processes: one for each core by default.")
    ] = None,
    remedies: Remedies = NONE,
    as_json: AsJson = False,
) -> None:
    """Tokenize every row of a dataset, say what is wrong with it, and write examples to train on.

    The exit status is 1 if a row is left out that --drop did not name, or if a row changes.
    Otherwise, having no example for --out gives 2.
    """
    if source.lower().endswith(_DATASET_ENDINGS) and not file.is_file():
        raise FieldError(f"Give the model first, and then the dataset: rolecall dataset {file} {source}")
    given = Conversation([], variables=variables_of(variable or (), "--variable"), now=now)  # type: ignore[arg-type]
    dropped, kept = _flags(drop, "--drop", _DROPPED), _flags(keep, "--keep", KEEPABLE)
    if both := set(dropped) & set(kept):
        raise FieldError(f"--drop and --keep both name {min(both)}.")
    inputs: Inputs = [file, source, template, against]
    files.outputs(out, flagged, inputs)  # Loading the model may take long.
    after = open_template(source, template, loader, remedies)
    before = open_template(against, loader=loader) if against else None
    settings = Settings(
        now=given.now or datetime.now().replace(microsecond=0),
        method=method,
        replies=replies,
        variables=dict(given.variables),
        limit=context_limit_of(source) if limit is None else limit or None,
        backend=backend,
        drop=dropped,
        keep=kept,
    )
    start, unwritten = perf_counter(), None
    with sigterm_as_interrupt(), dataset_report.showing_progress(file.name) as progress:
        options: dict[str, Any] = {"flagged": flagged, "against": before, "shape": shape, "jobs": jobs}
        try:
            report = run_file(
                after, file, settings, out, isolated=True, progress=progress, inputs=inputs, **options
            )
        except NoExamplesError as error:
            report, unwritten = error.report, error
    run = dataset_report.Finished(report, settings, out, flagged, perf_counter() - start)
    errors = errors_in(after)
    if as_json:
        print_json(dataset_report.as_json(run, errors))
    else:
        dataset_report.print_report(run, has_both_loaders=len(after.snapshots) > 1)
        warn_before_training(errors)
    if unwritten:
        echo(f"Error: {unwritten}", err=True)
    is_left_out = any(report.counts[flag] for flag in (*NEVER_WRITTEN, *settings.left_out_unasked))
    raise typer.Exit(1 if is_left_out or (report.changes and report.changes.rows) else 2 * bool(unwritten))


def _flags(names: list[str] | None, option: str, known: tuple[str, ...]) -> Any:
    flags = [flag.strip().lower() for name in names or () for flag in name.split(",")]
    if unknown := [flag for flag in flags if flag not in known]:
        raise FieldError(f"{option} takes {', '.join(known)}, not {unknown[0]!r:.60}.")
    return tuple(flags)
