"""Bringing a change up to date with its label, by a three-way merge."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db import transaction

import rolecall
from registry.base import permissions
from registry.base.errors import ConflictError, OperationError, StaleError, UnchangedError
from registry.models import Change, User, Version
from registry.review.operations import changes, repins, rounds
from registry.versions.operations import labels, versions
from rolecall.merging import Merge, has_markers, merge


@dataclass(frozen=True)
class Update:
    """The change's `head` merged with the version that its label now has, `onto`."""

    head: Version
    onto: Version
    merged: Merge


def preview(change: Change, take_theirs: Collection[str] = ()) -> Update:
    """The conflicting fields that `take_theirs` names get the label's value."""
    onto = labels.version_of(change.template, change.label)
    if onto is None or onto == change.base:
        raise UnchangedError(f"Change {change} is up to date.")
    base, ours, theirs = (version.to_template() for version in (change.base, change.head, onto))
    names = (f"this change ({change.head})", f"{change.label} ({onto})")
    return Update(change.head, onto, merge(base, ours, theirs, names=names, take_theirs=take_theirs))


def update(change: Change, author: User) -> Version:
    permissions.require_author(author)
    return merge_cleanly(change, author)


def merge_cleanly(change: Change, author: User | None) -> Version:
    """For operations that have checked permission."""
    found = preview(change)
    if conflicts := found.merged.conflicts:
        fields = ", ".join(dict.fromkeys(conflict.field for conflict in conflicts))
        raise ConflictError(
            f"{found.head} and {found.onto} conflict in: {fields}. Resolve this in the playground."
        )
    return _store(change, found.head, found.onto, found.merged.template, author)


def resolve(
    change: Change, head: Version, onto: Version, content: rolecall.Template, author: User
) -> Version:
    """Store a person's own merge of `head` and `onto`."""
    permissions.require_author(author)
    for name, source in content.sources.items():
        if has_markers(source, head.sources.get(name, ""), onto.sources.get(name, "")):
            raise OperationError(f"The source “{name}” still has conflict markers. Choose a side for each.")
    return _store(change, head, onto, content, author)


def _store(
    change: Change, head: Version, onto: Version, content: rolecall.Template, author: User | None
) -> Version:
    if versions.holds(onto, content):
        raise UnchangedError(f"{change.label} ({onto}) already has all that this change does. Close it.")
    originals = head if content.provenance.revision == head.provenance_revision else onto
    unsaved = versions.prepare_edit(content, originals.original_files)
    kept = repins.still_true(change, content)
    with transaction.atomic():
        rounds.lock_open(change)
        if (change.head, labels.version_of(change.template, change.label)) != (head, onto):
            raise StaleError(
                f"Change {change} or {change.label} has moved during this merge. Start it again."
            )
        version = versions.append(change.template, unsaved, onto, author, f"Merge {head} and {onto}")
        change.base = onto
        changes.take(
            change, version, kept, author, f"merged in {change.label} ({onto}), which gave {version}"
        )
    return version
