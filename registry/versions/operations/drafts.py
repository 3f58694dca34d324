"""A version in two steps: the slow work first, then a short write under the template's lock."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import rolecall
from registry.activity.operations import audit
from registry.base import locks
from registry.models import Bundle, Snapshot, Template, User, Version
from registry.models.versions import LAYOUT_COLUMNS
from registry.versions.operations import checks
from registry.versions.queries import model_facts
from rolecall import bundle
from rolecall.template.content import as_json
from rolecall.tokens.snapshot import hash_of

# Relative to /api/v1/templates/NAME/bundle, so a stored bundle is right behind any host or prefix.
TOKENIZER_URL = "../../tokenizers/{hash}"


@dataclass(frozen=True)
class UnsavedVersion:
    """All of a version but its place in a template's history."""

    columns: Mapping[str, Any]
    bundle: bundle.Bundle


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


def unsaved_columns(content: rolecall.Template) -> dict[str, Any]:
    """Enough for `Version.to_template`, of an edit whose tokenizer is stored already."""
    return _content_columns(content) | {f"{content.loader}_snapshot_id": content.snapshot.hash}


def lock(template: Template) -> Template:
    """Make other writers to this template wait until the current transaction ends. Gives it as it is now."""
    return locks.held(Template.objects.all()).get(pk=template.pk)


def lock_all(template_ids: Iterable[int]) -> None:
    """Always in the order of their IDs, so that two writers never wait for each other."""
    for pk in sorted(set(template_ids)):
        lock(Template(pk=pk))


def append(
    template: Template, draft: UnsavedVersion, parent: Version | None, author: User | None, message: str
) -> Version:
    """Give the draft the next number, and have it checked. The caller holds the lock."""
    last = template.versions.order_by("-number").values_list("number", flat=True).first() or 0
    version = Version.objects.create(
        template=template, number=last + 1, parent=parent, author=author, message=message, **draft.columns
    )
    document = draft.bundle.model_copy(update={"name": template.name, "version": version.number}).to_json()
    Bundle.objects.create(version=version, hash=hash_of(document.encode()), document=document)
    checks.current(version, author)
    summary = f"saved {version}" + (f": {message}" if message else "")
    audit.record(author, "version.saved", summary, template, version=version.number, digest=version.digest)
    return version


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
    return {column: fields[field] for field, column in LAYOUT_COLUMNS.items()}
