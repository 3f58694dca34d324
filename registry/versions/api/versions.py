"""A template's versions."""

from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Query, Status

from registry import models
from registry.base import links
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject
from registry.base.api.shapes import Given, Name, Number, Page, Shown, Whole, Window
from registry.versions.api.edits import Edit
from registry.versions.operations import versions
from registry.versions.queries import model_facts
from rolecall.layout import Layout
from rolecall.template.schemas import with_content

router = Subject("versions")


class VersionSummary(Shown):
    number: int
    digest: str
    parsers: dict[str, dict[str, str]]
    """Each server's `tool` and `reasoning` parser. Versions with one digest can differ in these."""
    parent: Number | None
    author: Name | None
    message: str
    created_at: datetime


class Provenance(Shown):
    source: str
    revision: str


@with_content()
class Content(Shown):
    pass


class Version(Content, VersionSummary):
    template: Name
    url: str
    layout: Layout | None
    """The source was compiled from it if its `kind` is `authored`. Otherwise it was derived."""
    tokenizers: dict[str, str]
    """The hash of the tokenizer that each loader built."""
    config_stops: dict[str, list[int]]
    """The stop IDs that each of the model's configs named."""
    model_settings: dict[str, str] | None
    """What else each of the model's configs sets, as JSON text. Null for a GGUF, which has none."""
    provenance: Provenance


class NewVersion(Given):
    parent: Whole
    """The number of the version that was edited."""
    edit: Edit
    message: str = ""


def shown(request: HttpRequest, version: models.Version) -> Version:
    return Version.of(
        version,
        url=links.absolute(request, version.get_absolute_url()),
        tokenizers=version.snapshot_hashes,
        model_settings=model_facts.settings(version.original_files),
        provenance=Provenance(source=version.provenance_source, revision=version.provenance_revision),
    )


def summaries(rows: QuerySet[models.Version], window: Window) -> Page[VersionSummary]:
    columns = ("template", "number", "digest", "parsers", "message", "created_at")
    light = rows.select_related("author", "parent").only(*columns, "author__username", "parent__number")
    return window.page(light.order_by("-number"), VersionSummary.of)


@router.get("/templates/{name}/versions", response=Page[VersionSummary])
def list_versions(request: HttpRequest, name: str, query: Query[Window]) -> Page[VersionSummary]:
    """List a template's versions, newest first."""
    return summaries(find.template(name).versions.all(), query)


@router.post("/templates/{name}/versions", response={201: Version})
def save_version(request: HttpRequest, name: str, body: NewVersion) -> Status[Version]:
    """Save an edit as a new version.

    No label moves.
    """
    parent = find.version(name, body.parent)
    content = body.edit.applied_to(parent.to_template())
    saved = versions.save_version(parent.template, parent, content, actor(request), body.message)
    return Status(201, shown(request, saved.version))


@router.get("/templates/{name}/versions/{int:number}", response=Version)
def get_version(request: HttpRequest, name: str, number: int) -> Version:
    """Get a version, with all of its content."""
    return shown(request, find.version(name, number))
