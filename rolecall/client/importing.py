"""Asking a registry to import a model, from the hub, from files here or from one of its own templates."""

import os
from pathlib import Path
from time import monotonic, sleep
from typing import Any, NamedTuple

from pydantic import BaseModel

from rolecall.client.remote import RegistryError, Remote
from rolecall.errors import FieldError, LoadError
from rolecall.formats import gguf
from rolecall.formats.model_files import ModelFiles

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


def start(remote: Remote, source: str, name: str, file: TemplateFile | None, loader: str | None) -> Run:
    given: dict[str, Any] = {"name": name, "template_file": file and file._asdict()}
    if source.startswith(IN_REGISTRY):
        if file is None or loader:
            raise FieldError(
                f"{IN_REGISTRY}NAME gives a tokenizer as it is. It needs --template, and no --loader."
            )
        return remote.post(Run, "/imports/template", base=source.removeprefix(IN_REGISTRY), **given)
    if (local := _local_files(source)) is None:
        return remote.post(Run, "/imports/hub", model=source, loader=loader or "", **given)
    files = [("files", named) for named in local.items()]
    files += [("template_file", (file.name, file.text.encode()))] if file else []
    return remote.upload(Run, "/imports/files", files, name=name, loader=loader or "", paths=list(local))


def wait(remote: Remote, run: Run, seconds: float) -> Run:
    """The run once it has succeeded, or as it is when the time is up."""
    started = monotonic()
    while not run.finished_at and (waited := monotonic() - started) < seconds:
        sleep(min(_POLL_SECONDS, 0.1 + waited / 20))
        run = remote.get(Run, f"/runs/{run.id}")
    if run.state == "failed":
        raise RegistryError(f"The import failed. {run.error}")
    return run


def _local_files(source: str) -> dict[str, bytes] | None:
    """None for a hub name."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    # These two answer False for a name that no file could have, where Path's own raise.
    if source and os.path.isdir(path):  # noqa: PTH112
        if files := dict(ModelFiles.from_folder(path).files):
            return files
        raise LoadError(f"{source} holds no tokenizer and no GGUF.")
    if os.path.isfile(path):  # noqa: PTH113
        if path.suffix.lower() == ".gguf":
            return {"model.gguf": gguf.header_of_file(path)}
        raise LoadError(
            f"{source} is not a GGUF. Give a model's folder, and a template file with --template."
        )
    if source.startswith((".", "/", "~")) or source.lower().endswith((".gguf", ".json", ".jinja")):
        raise LoadError(f"There is no file or folder {source!r}.")
    return None
