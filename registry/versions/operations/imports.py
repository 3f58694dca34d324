"""Starting an import, and storing what it found."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import transaction
from django.http import Http404

import rolecall
from registry.base import lookup, permissions, validation
from registry.base.errors import OperationError
from registry.models import PRODUCTION, Run, Template, User, Version
from registry.runs.operations import runs
from registry.versions.operations import files, import_names, labels, template_files, templates, versions
from registry.versions.operations.template_files import TemplateFile
from rolecall.errors import RolecallError
from rolecall.formats import hub
from rolecall.formats.model_files import ModelFiles
from rolecall.template import fields
from rolecall.template.provenance import Provenance

UPLOAD = Provenance("upload")
MOST_AT_ONCE = 200


def import_from_hub(
    model: str, name: str, author: User, loader: str = "", template_file: TemplateFile | None = None
) -> Run:
    """Without a name, the template is named after the model."""
    permissions.require_author(author)
    return _start_from_hub(model, name, loader, author, template_file)


def import_list(
    models: Sequence[str], author: User, loader: str = "", template_file: TemplateFile | None = None
) -> dict[str, Run | RolecallError]:
    """Each hub model's run, or why it has none."""
    permissions.require_author(author)
    if len(models) > MOST_AT_ONCE:
        raise OperationError(f"Import at most {MOST_AT_ONCE} models at once.")
    started: dict[str, Run | RolecallError] = {}
    for model in dict.fromkeys(models):
        try:
            started[model] = _start_from_hub(model, "", loader, author, template_file)
        except RolecallError as refusal:
            started[model] = refusal
    return started


def import_upload(
    named: Iterable[tuple[str, bytes]],
    name: str,
    author: User,
    loader: str = "",
    template_file: TemplateFile | None = None,
    source: str = "",
) -> Run:
    """`named` is as `uploads.read` gives it: of a GGUF, only the header. `source` is their folder or GGUF."""
    permissions.require_author(author)
    if not (name.strip() or source):
        raise OperationError("Give the template a name. These files have no folder to name it after.")
    name = name.strip() and import_names.unclaimed(name)
    uploaded = ModelFiles.collect(named, UPLOAD).files
    if not uploaded:
        raise OperationError(
            "None of these files belongs to a tokenizer. "
            "Choose a GGUF, or tokenizer.json or tokenizer.model and the configs beside it."
        )
    with transaction.atomic():
        hashes = files.store_originals(uploaded)
        name = name or import_names.after(source, hashes)
        arguments = {"name": name, "loader": _known(loader), "files": hashes, "source": source}
        return _start(f"{name} (upload)", arguments, template_file, author)


def import_on_template(base: str, name: str, author: User, template_file: TemplateFile | None) -> Run:
    """Put a template file on the tokenizer of `base`: `NAME`, `NAME@LABEL` or `NAME@v3`."""
    permissions.require_author(author)
    version, name = version_named(base), import_names.unclaimed(name)
    if template_file is None:
        raise OperationError("Choose a template file. To copy a template as it is, fork it.")
    arguments = {"name": name, "base": f"{version.template}@{version}", "loader": None}
    return _start(f"{name} ({template_file.name})", arguments, template_file, author)


@transaction.atomic
def import_first_model(model: str) -> Run | None:
    """Give an empty registry something to try. The site does this itself, so the run has no author."""
    if Template.objects.exists() or Run.objects.filter(finished_at=None).exists():
        return None
    return _start_from_hub(model, "", "", None)


def uploaded_files(run: Run) -> ModelFiles:
    return ModelFiles(files.read_originals(run.arguments["files"]), UPLOAD)


def base_of(run: Run) -> Version | None:
    return version_named(run.arguments["base"]) if "base" in run.arguments else None


def template_file_of(run: Run) -> TemplateFile | None:
    return TemplateFile.among(run.arguments.get("template_file", {}))


def finish(lease: runs.Lease, originals: ModelFiles | Version, content: rolecall.Template) -> None:
    """Create the template and end the run together, so that a lost lease leaves no template behind."""
    run = lease.run
    if source := run.arguments.get("source"):
        # Only now, since transformers picks some tokenizers by name, and a folder's must not change the IDs.
        content = dataclasses.replace(content, provenance=Provenance(f"{source} ({UPLOAD.source})"))
    unsaved = versions.prepare(content, _hashes(originals) | run.arguments.get("template_file", {}))
    with transaction.atomic():
        lease.renew()
        lease.succeed(templates.begin(run.arguments["name"], unsaved, run.author, _message(run.arguments)))


def _hashes(originals: ModelFiles | Version) -> dict[str, str]:
    if isinstance(originals, Version):
        return template_files.without(originals.original_files)
    return files.store_originals(originals.files)


def _message(arguments: Mapping[str, Any]) -> str:
    source = arguments.get("model") or arguments.get("base") or arguments.get("source") or "uploaded files"
    file = arguments.get("template_file_name")
    return f"Import {file} on the tokenizer of {source}" if file else f"Import {source}"


def _start_from_hub(
    model: str, name: str, loader: str, author: User | None, template_file: TemplateFile | None = None
) -> Run:
    model = validation.line(model, "The model's name", 300)
    repository, _ = hub.parse_name(model)
    name = import_names.unclaimed(name) if name.strip() else import_names.after(repository)
    return _start(model, {"model": model, "name": name, "loader": _known(loader)}, template_file, author)


@transaction.atomic
def _start(subject: str, arguments: dict[str, Any], file: TemplateFile | None, author: User | None) -> Run:
    if file:
        arguments |= {"template_file": template_files.store(file), "template_file_name": file.name}
    return runs.start(Run.Kind.IMPORT, subject, arguments, author)


def version_named(text: str) -> Version:
    name, _, which = validation.line(text, "The tokenizer's template", 200).lower().partition("@")
    try:
        template = lookup.template_or_404(name)
        if re.fullmatch("v?[0-9]+", which):
            return lookup.version_or_404(template, which)
    except Http404 as error:
        raise OperationError(str(error)) from None
    if version := labels.version_of(template, which or PRODUCTION):
        return version
    raise OperationError(f"{template} has no label {which or PRODUCTION!r}.")


def _known(loader: str) -> str | None:
    return fields.loader(loader) if loader else None
