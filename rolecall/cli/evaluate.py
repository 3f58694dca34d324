"""`rolecall evaluate`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.progress import TimeElapsedColumn

from rolecall import limits
from rolecall.cli.inputs import exists, expanded, open_template, read_cases
from rolecall.cli.options import AsJson, LoaderName, ServerKey, ServerModel, Source, TemplateFile
from rolecall.cli.remedies import NONE, Remedies, with_remedies
from rolecall.cli.terminal import print_json, progress_bar
from rolecall.errors import LoadError, RolecallError
lazy from rolecall.cli.evaluated import print_evaluation
lazy from rolecall.runs import models
lazy from rolecall.runs.models import Prompt
lazy from rolecall.runs.rows import open_dataset

_SAMPLE = 32


@with_remedies
def evaluate(
    source: Source,
    weights: Annotated[
        str | None, typer.Option(metavar="NAME", help="A hub name or folder. SOURCE by default.")
    ] = None,
    revision: Annotated[
        str | None, typer.Option("--revision", metavar="REVISION", help="Of the weights, on the hub.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="llama.cpp, vLLM or SGLang, in place of weights.")
    ] = None,
    model: ServerModel = None,
    api_key: ServerKey = None,
    template_file: TemplateFile = None,
    loader: LoaderName = None,
    against: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Compare with this source, or this .jinja file.")
    ] = None,
    case: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Ask this, in place of the probes.")
    ] = None,
    dataset: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ask a sample of its rows, likewise.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", min=1, help=f"How many rows. {_SAMPLE} by default.")
    ] = None,
    max_tokens: Annotated[int, typer.Option(metavar="N", min=1, help="The longest reply.")] = 256,
    batch_size: Annotated[int, typer.Option(metavar="N", min=1, help="How many prompts run at a time.")] = 8,
    remedies: Remedies = NONE,
    as_json: AsJson = False,
) -> None:
    """Let the real model reply from this template's IDs, and report how each reply ends and parses.

    The exit status is 1 if a prompt fails, or a reply goes into another turn, holds a control token or
    stops at ordinary text. Reaching --max-tokens does not set it, nor does a comparison.
    """
    if server and (weights or revision):
        raise RolecallError("Give either --server or --weights and --revision.")
    if model and not server:
        raise RolecallError("--model needs --server. Name weights with --weights.")
    if sample and not dataset:
        raise RolecallError("--sample needs --dataset.")
    limits.REPLY.check(max_tokens)
    prompts = models.prompts_of_cases(read_cases(case))
    prompts += _sampled(dataset, sample or _SAMPLE) if dataset else []
    template, other = open_template(source, template_file, loader, remedies), None
    if against:
        is_file = against.lower().endswith(".jinja")
        other = open_template(source if is_file else against, Path(against) if is_file else None, loader)
    prompts = prompts or models.prompts_of_probes(template, other)
    with progress_bar(TimeElapsedColumn()) as bar:
        task = bar.add_task("Reaching the server" if server else "Loading the weights", total=1)

        def progress(step: str, done: float) -> None:
            bar.update(task, description=step, completed=done)

        if server:
            generator = models.server_generator(server, model, api_key)
        elif not weights and exists(source) and not any(expanded(source).glob("*.safetensors")):
            raise LoadError(f"{source} has no weights as safetensors. Give --weights, or --server.")
        else:
            generator = models.load_weights(weights or source, revision)
        found = models.evaluate(template, generator, prompts, max_tokens, other, progress, batch_size)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        print_evaluation(found)
    tally = found.tally
    raise typer.Exit(int(any((tally.errors, tally.running_on, tally.leaking, tally.cut))))


def _sampled(dataset: Path, count: int) -> list[Prompt]:
    limits.PROMPTS.check(count)
    try:
        with expanded(dataset).open("rb") as file:
            rows = models.sample(open_dataset(file, dataset.name).rows(), count)
    except OSError as error:
        raise LoadError(f"{dataset} cannot be read: {error.strerror or error}.") from None
    if not rows:
        raise LoadError(f"{dataset} has no rows.")
    return models.prompts_of_rows(rows)
