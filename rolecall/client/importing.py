"""Asking a registry to import a model, from the hub, from files here or from one of its own templates."""

from collections.abc import Sequence
from time import monotonic, sleep
from typing import Any, NamedTuple

from pydantic import BaseModel

from rolecall.client.local_models import Model
from rolecall.client.remote import RegistryError, Remote
from rolecall.errors import FieldError, RolecallError

IN_REGISTRY = "registry:"
_POLL_SECONDS = 0.5


class TemplateFile(NamedTuple):
    name: str
    text: str


class Run(BaseModel):
    id: int
    state: str
    template: str | None
    version: int | None
    error: str
    finished_at: str | None


class Outcome(NamedTuple):
    """`state` is the run's, or `failed` if none started, or `skipped` if the registry has the model."""

    source: str
    state: str
    run: Run | None
    message: str = ""


def start(remote: Remote, model: Model, name: str, file: TemplateFile | None, loader: str | None) -> Run:
    """Without a name, the registry names the template after the model."""
    source = model.source
    given: dict[str, Any] = {"name": name, "template_file": file and file._asdict()}
    if source.startswith(IN_REGISTRY):
        if file is None or loader or not name:
            raise FieldError(
                f"{IN_REGISTRY}NAME gives only a tokenizer. It needs --template and --name, and no --loader."
            )
        return remote.post(Run, "/imports/template", base=source.removeprefix(IN_REGISTRY), **given)
    if (local := model.files()) is None:
        return remote.post(Run, "/imports/hub", model=source, loader=loader or "", **given)
    files = [("files", named) for named in local.items()]
    files += [("template_file", (file.name, file.text.encode()))] if file else []
    return remote.upload(Run, "/imports/files", files, name=name, loader=loader or "", paths=list(local))


def wait(remote: Remote, run: Run, seconds: float) -> Run:
    """The run once it has succeeded, or as it is when the time is up."""
    run = _ended(remote, run, seconds)
    if run.state == "failed":
        raise RegistryError(f"The import failed. {run.error}")
    return run


def import_all(
    remote: Remote, models: Sequence[Model], file: TemplateFile | None, loader: str | None, seconds: float
) -> list[Outcome]:
    """All start before any is waited for. Once one has not ended in time, the rest are only looked at."""
    outcomes = [_started(remote, model, file, loader) for model in models]
    for index, (source, _, run, _) in enumerate(outcomes):
        if run:
            run = _ended(remote, remote.get(Run, f"/runs/{run.id}"), seconds)
            seconds = seconds if run.finished_at else 0
            outcomes[index] = Outcome(source, run.state, run, run.error)
    return outcomes


def _started(remote: Remote, model: Model, file: TemplateFile | None, loader: str | None) -> Outcome:
    try:
        run = start(remote, model, "", file, loader)
    except RegistryError as error:
        if error.code == "unreachable" or error.status in (401, 403):
            raise  # No other model would fare better.
        # The template that is there may have another source or loader than was asked for.
        is_there = error.code == "name-taken" and not (file or loader)
        return Outcome(model.source, "skipped" if is_there else "failed", None, str(error))
    except RolecallError as error:
        return Outcome(model.source, "failed", None, str(error))
    return Outcome(model.source, run.state, run)


def _ended(remote: Remote, run: Run, seconds: float) -> Run:
    started = monotonic()
    while not run.finished_at and (waited := monotonic() - started) < seconds:
        sleep(min(_POLL_SECONDS, 0.1 + waited / 20))
        run = remote.get(Run, f"/runs/{run.id}")
    return run
