"""Starting an import, and storing what it found."""

from collections.abc import Iterable

from django.db import transaction

import rolecall
from registry.errors import NameTakenError, OperationError
from registry.models import Run, Template, User
from registry.operations import drafts, files, permissions, runs, templates, wording
from rolecall import fields
from rolecall.formats import hub
from rolecall.formats.model_files import ModelFiles
from rolecall.provenance import Provenance

UPLOAD = Provenance("upload")


def import_from_hub(model: str, name: str, author: User, loader: str = "") -> Run:
    """Without a name, the template is named after the model."""
    permissions.require_author(author)
    return _start_from_hub(model, name, loader, author)


def import_upload(named: Iterable[tuple[str, bytes]], name: str, author: User, loader: str = "") -> Run:
    permissions.require_author(author)
    name = _unclaimed(name)
    uploaded = ModelFiles.collect(named, UPLOAD).files
    if not uploaded:
        raise OperationError(
            "None of these files belongs to a tokenizer. Choose tokenizer.json and the configs beside it."
        )
    with transaction.atomic():
        arguments = {"name": name, "loader": _known(loader), "files": files.store_originals(uploaded)}
        return runs.start(Run.Kind.IMPORT, f"{name} (upload)", arguments, author)


@transaction.atomic
def import_first_model(model: str) -> Run | None:
    """Give an empty registry something to try. The site does this itself, so the run has no author."""
    if Template.objects.exists() or Run.objects.filter(finished_at=None).exists():
        return None
    return _start_from_hub(model, "", "", None)


def uploaded_files(run: Run) -> ModelFiles:
    return ModelFiles(files.read_originals(run.arguments["files"]), UPLOAD)


def finish(lease: runs.Lease, originals: ModelFiles, content: rolecall.Template) -> None:
    """Create the template and end the run together, so that a lost lease leaves no template behind."""
    run = lease.run
    draft = drafts.prepare(content, files.store_originals(originals.files))
    message = f"Import {run.arguments.get('model', 'uploaded files')}"
    with transaction.atomic():
        lease.renew()
        lease.succeed(templates.begin(run.arguments["name"], draft, run.author, message))


def _start_from_hub(model: str, name: str, loader: str, author: User | None) -> Run:
    model = wording.line(model, "The model's name", 300)
    repository, _ = hub.parse_name(model)
    name = _unclaimed(name.strip() or wording.suggest_slug(repository.rpartition("/")[2]))
    return runs.start(
        Run.Kind.IMPORT, model, {"model": model, "name": name, "loader": _known(loader)}, author
    )


def _known(loader: str) -> str | None:
    return fields.loader(loader) if loader else None


def _unclaimed(text: str) -> str:
    name = templates.free_name(text)
    under_way = Run.objects.filter(kind=Run.Kind.IMPORT, lease_expires_at__isnull=False)
    if any(run.arguments["name"] == name for run in under_way):
        raise NameTakenError(f"A template named {name} is being imported now. Choose another name.")
    return name
