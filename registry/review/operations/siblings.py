"""Proposing one change's edit to siblings, as a batch."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db import transaction

import rolecall
from registry.activity.operations import audit
from registry.base import permissions
from registry.base.errors import OperationError, StaleError, UnchangedError
from registry.models import PRODUCTION, AuditEntry, Batch, Change, Template, User, Version
from registry.review.operations import batches, changes, repins, rounds
from registry.review.queries import siblings
from registry.review.queries.sibling_edits import applied_to_sibling, merged
from registry.versions.operations import labels, versions

MOST_AT_ONCE = 25
_EDIT_COPIED = "change.carried"  # The name that stored audit entries have.


@dataclass(frozen=True)
class _Edit:
    """What to store for a sibling: its `change` if it has one, and a new version unless it is up to date."""

    parent: Version
    change: Change | None
    unsaved: versions.UnsavedVersion | None
    kept_repins: list[int]


def propose(origin: Change, names: Iterable[str], author: User, seen: int | None = None) -> batches.Outcome:
    """Open a change on each named sibling, or bring the one that it has in the batch up to date."""
    permissions.require_author(author)
    _require_proposable(origin, seen)
    edits, refused = _prepare(origin, names)
    with transaction.atomic():
        Template.lock_all([origin.template_id, *(edit.parent.template_id for edit in edits)])
        head = origin.head
        origin.refresh_from_db()
        _require_proposable(origin, seen)
        if origin.head != head:
            raise StaleError(f"Change {origin} has a new version. Look at it again.")
        if edits and origin.batch is None:
            origin.batch = Batch.objects.create()
            origin.save(update_fields=["batch"])
        return batches.Outcome(origin.batch, [_store(origin, edit, author) for edit in edits], refused)


def update_outdated(batch: Batch, author: User, seen: int | None = None) -> batches.Outcome:
    """Bring the first change's later versions to the batch's other open changes."""
    permissions.require_author(author)
    origin = batches.first(batch)
    names = [change.template.name for change in outdated(origin)][:MOST_AT_ONCE]
    if not names:
        raise UnchangedError(f"Every open change in this batch already has the edit of {origin.head}.")
    return propose(origin, names, author, seen)


def outdated(origin: Change) -> list[Change]:
    """The batch's open changes that were made from an earlier version of its first."""
    stale = [pk for pk, copied in _last_copied(origin).items() if copied["head"] != origin.head.number]
    still_open = Change.objects.filter(pk__in=stale, state=Change.State.OPEN)
    return list(still_open.select_related("template").order_by("pk"))


def _require_proposable(origin: Change, seen: int | None) -> None:
    if origin.state == Change.State.CLOSED:
        raise OperationError(f"Change {origin} is closed. Reopen it to propose it to siblings.")
    if seen not in (None, origin.round):
        raise StaleError(f"Change {origin} was updated after you opened this page. Look at it again.")
    if origin.batch and (first := batches.first(origin.batch)) != origin:
        raise OperationError(f"Change {origin} was carried over from {first}. Propose that one instead.")


def _prepare(origin: Change, names: Iterable[str]) -> tuple[list[_Edit], dict[str, str]]:
    wanted = sorted({name.strip().lower() for name in names})
    if not 0 < len(wanted) <= MOST_AT_ONCE:
        raise OperationError(f"Choose from 1 to {MOST_AT_ONCE} siblings.")
    known = {template.name: template for template in siblings.of_change(origin)}
    edits, refused = [], {}
    for name in wanted:
        try:
            if name not in known:
                raise OperationError(f"It is not a sibling of {origin.template}.")
            edits.append(_edit_for(origin, known[name]))
        except rolecall.RolecallError as error:
            refused[name] = str(error)
    return edits, refused


def _edit_for(origin: Change, template: Template) -> _Edit:
    if change := _open_in_batch(origin, template):
        return _later_edit(origin, change)
    base = labels.version_of(template, origin.label) or template.labels.get(name=PRODUCTION).version
    content = _applied(origin.base, origin.head, base)
    if versions.holds(base, content):
        raise UnchangedError(f"Its {base} already has this edit.")
    return _Edit(base, None, versions.prepare_edit(content, base.original_files), [])


def _later_edit(origin: Change, change: Change) -> _Edit:
    """A three-way merge, so that edits made only to this sibling's change are kept."""
    last = _last_copied(origin)[change.pk]
    base, head = (origin.template.versions.get(number=last[side]) for side in ("base", "head"))
    earlier, later = _applied(base, head, change.base), _applied(origin.base, origin.head, change.base)
    content = merged(earlier, change.head.to_template(), later)
    if versions.holds(change.head, content):
        return _Edit(change.head, change, None, [])
    unsaved = versions.prepare_edit(content, change.head.original_files)
    return _Edit(change.head, change, unsaved, repins.still_true(change, content))


def _applied(before: Version, after: Version, onto: Version) -> rolecall.Template:
    return applied_to_sibling(before.to_template(), after.to_template(), onto.to_template())


def _store(origin: Change, edit: _Edit, author: User) -> Change:
    change = _open_in_batch(origin, edit.parent.template)
    if change and edit.change is None:
        return change
    if change != edit.change or (change and change.head != edit.parent):
        raise StaleError(f"The change to {edit.parent.template} was updated meanwhile. Try again.")
    change = _add_version(origin, edit, edit.unsaved, author) if edit.unsaved else change
    assert change is not None
    details = {"origin": origin.pk, "base": origin.base.number, "head": origin.head.number}
    summary = f"carried over the edit of {origin} ({origin.template} {origin.head})"
    audit.record(author, _EDIT_COPIED, summary, change, **details)
    return change


def _add_version(origin: Change, edit: _Edit, unsaved: versions.UnsavedVersion, author: User) -> Change:
    """Those who wrote the first change wrote this one too, so they cannot approve it."""
    version = versions.append(edit.parent.template, unsaved, edit.parent, author, origin.title)
    if change := edit.change:
        rounds.lock_open(change)
        change.writers.add(*origin.writers.all())
        changes.take(change, version, edit.kept_repins, author, f"added {version}")
        return change
    proposal = changes.Proposal(origin.title, origin.label, origin.description)
    change = changes.begin(version, proposal, author, edit.parent, origin.batch)
    change.writers.add(*origin.writers.all())
    return change


def _open_in_batch(origin: Change, template: Template) -> Change | None:
    found = template.changes.filter(batch=origin.batch_id, state=Change.State.OPEN)
    return found.first() if origin.batch_id else None


def _last_copied(origin: Change) -> dict[int, dict[str, Any]]:
    """For each of the batch's other changes, the first one's base and head when it last got the edit."""
    members = Change.objects.filter(batch=origin.batch_id or 0)
    entries = AuditEntry.objects.filter(change__in=members, action=_EDIT_COPIED).order_by("pk")
    return dict(entries.values_list("change", "details"))
