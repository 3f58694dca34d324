"""Saving a version in two steps: the slow work first, then a short write under the template's lock."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import transaction

import rolecall
from registry.activity.operations import audit
from registry.base import permissions, validation
from registry.base.errors import OperationError, UnchangedError
from registry.models import Bundle, Snapshot, Template, User, Version
from registry.models.versions import LAYOUT_COLUMNS
from registry.versions.operations import checks
from registry.versions.queries import model_facts
from rolecall import bundle
from rolecall.template.content import as_json
from rolecall.tokens.snapshot import hash_of

MESSAGE_LIMIT = 2000
# Relative to /api/v1/templates/NAME/bundle, so a stored bundle is right behind any host or prefix.
TOKENIZER_URL = "../../tokenizers/{hash}"


@dataclass(frozen=True)
class UnsavedVersion:
    """All of a version but its place in a template's history."""

    columns: Mapping[str, Any]
    bundle: bundle.Bundle


@dataclass(frozen=True)
class Saved:
    version: Version
    others: list[Version]
    """The versions that came after the parent, oldest first. The new one does not hold their edits."""


def save_version(
    template: Template, parent: Version, content: rolecall.Template, author: User, message: str = ""
) -> Saved:
    """Add `content`, an edit of `parent`, as the template's next version. No label moves."""
    permissions.require_author(author)
    message = validation.line(message, "The message", MESSAGE_LIMIT)
    if parent.template_id != template.pk:
        raise OperationError(f"{parent} is not a version of {template}.")
    if holds(parent, content):
        raise UnchangedError(f"Nothing has changed since {parent}.")
    unsaved = prepare_edit(content, parent.original_files)
    with transaction.atomic():
        template.lock()
        others = list(template.versions.filter(number__gt=parent.number).order_by("number"))
        if others and _is_repeat(others[-1], parent, content, author):
            return Saved(others[-1], others[:-1])
        return Saved(append(template, unsaved, parent, author, message), others)


def prepare(content: rolecall.Template, original_files: Mapping[str, str]) -> UnsavedVersion:
    """Derive the layout, render the vectors and store the tokenizers. Call it outside a transaction."""
    snapshots = dict(content.snapshots)
    url = TOKENIZER_URL.format(hash=content.snapshot.hash)
    built = bundle.build(model_facts.with_settings(content, original_files), tokenizer_url=url)
    for snapshot in snapshots.values():
        Snapshot.store(snapshot.hash, snapshot.read)
    hashes = {f"{loader}_snapshot_id": snapshot.hash for loader, snapshot in snapshots.items()}
    columns = _content_columns(content) | _layout_columns(content) | hashes
    return UnsavedVersion(columns | {"original_files": dict(original_files)}, built)


def prepare_edit(content: rolecall.Template, original_files: Mapping[str, str]) -> UnsavedVersion:
    """An import may hold a syntax error, and an edit may not."""
    content.compile()
    return prepare(content, original_files)


def append(
    template: Template, unsaved: UnsavedVersion, parent: Version | None, author: User | None, message: str
) -> Version:
    """Give it the next number, and have it checked. The caller holds the lock."""
    last = template.versions.order_by("-number").values_list("number", flat=True).first() or 0
    version = Version.objects.create(
        template=template, number=last + 1, parent=parent, author=author, message=message, **unsaved.columns
    )
    document = unsaved.bundle.model_copy(update={"name": template.name, "version": version.number}).to_json()
    Bundle.objects.create(version=version, hash=hash_of(document.encode()), document=document)
    checks.current(version, author)
    summary = f"saved {version}" + (f": {message}" if message else "")
    audit.record(author, "version.saved", summary, template, version=version.number, digest=version.digest)
    return version


def holds(version: Version, content: rolecall.Template) -> bool:
    # The digest sorts keys, but a template can print a variable's keys in their order.
    same_order = json.dumps(version.variables) == json.dumps(dict(content.variables))
    same_outside = (version.loader, version.parsers) == (content.loader, content.parsers)
    return same_order and same_outside and version.digest == content.digest


def unsaved_columns(content: rolecall.Template) -> dict[str, Any]:
    """Enough for `Version.to_template`, of an edit whose tokenizer is stored already."""
    return _content_columns(content) | {f"{content.loader}_snapshot_id": content.snapshot.hash}


def _is_repeat(last: Version, parent: Version, content: rolecall.Template, author: User) -> bool:
    """A double click or a resent form saves once."""
    return (last.parent_id, last.author_id) == (parent.pk, author.pk) and holds(last, content)


def _content_columns(content: rolecall.Template) -> dict[str, Any]:
    return as_json(content) | {
        "digest": content.digest,
        "provenance_source": content.provenance.source,
        "provenance_revision": content.provenance.revision,
        "config_stops": {file: list(ids) for file, ids in content.config_stops.items()},
    }


def _layout_columns(content: rolecall.Template) -> dict[str, Any]:
    if content.layout is None:
        return {}
    fields = content.layout.model_dump(mode="json")
    return {column: fields.get(field) for field, column in LAYOUT_COLUMNS.items()}
