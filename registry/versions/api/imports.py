"""New templates from a model's files."""

from io import BytesIO
from typing import Literal

from django.http import HttpRequest
from ninja import File, Form, Status, UploadedFile
from pydantic import BaseModel, Field

from registry.base.api.auth import actor
from registry.base.api.errors import bad_request
from registry.base.api.routing import Subject
from registry.base.api.shapes import Given
from registry.runs.api import runs
from registry.versions.operations import imports, uploads
from registry.versions.operations.template_files import TemplateFile

router = Subject("imports")

Loader = Literal["", "file", "transformers"]


class TemplateText(Given):
    """Jinja, or the JSON of a FastChat, MLC or SGLang template, which replaces the model's own template."""

    name: str
    """The file's name."""
    text: str

    def file(self) -> TemplateFile:
        return TemplateFile.received(self.name, BytesIO(self.text.encode()))


class HubImport(Given):
    model: str
    """`owner/name`, or `owner/name@revision`."""
    name: str = ""
    """The new template's name. Without one, it is named after the model."""
    loader: Loader = ""
    template_file: TemplateText | None = None


class TemplateImport(Given):
    base: str
    """The template whose tokenizer to use: `NAME`, `NAME@LABEL` or `NAME@v3`."""
    name: str
    """The new template's name."""
    template_file: TemplateText


class Upload(BaseModel):
    name: str = Field("", description="Without one, it is named after the GGUF, or the folder in `paths`.")
    loader: Loader = ""
    paths: list[str] = Field(
        [], description="Each file's path. With the model's folder in it, that is recorded as the source."
    )


@router.post("/imports/hub", response={202: runs.Run})
def import_from_hub(request: HttpRequest, body: HubImport) -> Status[runs.Run]:
    """Import a model from the hub."""
    file = body.template_file.file() if body.template_file else None
    return runs.accepted(imports.import_from_hub(body.model, body.name, actor(request), body.loader, file))


@router.post("/imports/files", response={202: runs.Run})
def import_files(
    request: HttpRequest,
    form: Form[Upload],
    files: File[list[UploadedFile]],
    template_file: File[UploadedFile | None] = None,
) -> Status[runs.Run]:
    """Import a tokenizer and the configs beside it, or a GGUF.

    Of a GGUF only the header is needed, and only the header is kept.
    """
    if form.paths and len(form.paths) != len(files):
        raise bad_request("Give one of `paths` for each of `files`, or none at all.")
    named, file = uploads.read(files, form.paths), uploads.template_file(template_file)
    source = uploads.source(files, form.paths)
    return runs.accepted(imports.import_upload(named, form.name, actor(request), form.loader, file, source))


@router.post("/imports/template", response={202: runs.Run})
def import_template_file(request: HttpRequest, body: TemplateImport) -> Status[runs.Run]:
    """Import a template file on the tokenizer of a template that the registry has."""
    file = body.template_file.file()
    return runs.accepted(imports.import_on_template(body.base, body.name, actor(request), file))
