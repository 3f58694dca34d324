"""The steps of a model run, and of the playground's Generate."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import httpx

import rolecall
from registry.base import outbound
from registry.base.errors import OperationError
from registry.datasets.queries import dataset_rows
from registry.model_runs.operations import generations, model_runs
from registry.model_runs.operations.weights import SERVER_GONE
from registry.models import Dataset, Run, Server, Version
from registry.runs.operations.runs import Lease
from rolecall.errors import LoadError, ServerError
from rolecall.runs import models
from rolecall.site import environment
from workers.leases import at_most_every

# A server on a CPU can take minutes over a long reply.
ANSWER_SECONDS = 300
_REPORT_SECONDS = 0.4


def evaluate(lease: Lease) -> None:
    run = lease.run
    template = cast(Version, run.version).to_template()
    against = run.against.to_template() if run.against else None
    lease.report("Choosing the prompts", 0)
    prompts = _prompts(run, template, against)
    with _generator(lease) as generator:
        max_tokens, progress = run.arguments["max_tokens"], at_most_every(_REPORT_SECONDS, lease.report)
        evaluation = models.evaluate(template, generator, prompts, max_tokens, against, progress)
    model_runs.finish(lease, evaluation)


def generate(lease: Lease) -> None:
    arguments, template = lease.run.arguments, generations.content_of(lease.run)
    conversation = rolecall.Conversation.as_written(arguments["conversation"])
    with _generator(lease) as generator:
        progress = at_most_every(_REPORT_SECONDS, lease.report)
        reply = models.generate(template, generator, conversation, arguments["max_tokens"], progress)
    generations.finish(
        lease, generations.Generated(reply=reply, model=generator.name, device=generator.device)
    )


def _prompts(run: Run, template: rolecall.Template, against: rolecall.Template | None) -> list[models.Prompt]:
    match run.arguments:
        case {"prompts": model_runs.DATASET, "rows": count, "seed": seed}:
            return models.prompts_of_rows(dataset_rows.sample(cast(Dataset, run.dataset), count, seed))
        case {"prompts": model_runs.CASES}:
            return models.prompts_of_cases(cast(Version, run.version).template.to_cases())
    return models.prompts_of_probes(template, against)


@contextlib.contextmanager
def _generator(lease: Lease) -> Iterator[models.Generator]:
    weights = lease.run.arguments["weights"]
    lease.report("Asking the server" if "server" in weights else "Loading the weights", 0)
    if "server" in weights:
        yield from _served(weights["server"], cast(Version, lease.run.version))
    elif "alias" in weights:
        yield _aliased(weights["alias"])
    else:
        yield models.load_hub_weights(weights["hub"], weights["revision"] or None)


def _served(server_id: int, version: Version) -> Iterator[models.Generator]:
    server = Server.objects.filter(pk=server_id, template=version.template_id).first()
    if server is None:
        raise OperationError(SERVER_GONE)
    with outbound.client(allow_private=server.allow_private, seconds=ANSWER_SECONDS) as http:
        try:
            yield models.server_generator(
                server.url, server.model or None, server.api_key or None, http, ANSWER_SECONDS
            )
        except httpx.HTTPError as error:
            raise ServerError(f"The server {server} did not answer ({type(error).__name__}).") from None


def _aliased(alias: str) -> models.Generator:
    """Where a worker keeps its weights is not for the site to show."""
    folder = environment.weights()[alias]
    try:
        return models.load_weights(Path(folder))
    except LoadError as error:
        reason = str(error).replace(str(Path(folder)), alias)
        raise LoadError(
            f"The alias {alias} in the worker's ROLECALL_WEIGHTS cannot be used. {reason}"
        ) from None
