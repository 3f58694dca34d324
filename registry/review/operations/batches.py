"""Approving and releasing a batch. `seen` maps each change's ID to the round that the person saw."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.core.exceptions import PermissionDenied
from django.db import transaction

from registry.base import permissions
from registry.base.errors import BlockedError, OperationError, StaleError
from registry.models import Batch, Change, Role, Template, User
from registry.review.operations import releases, reviews


@dataclass
class Outcome:
    """`refused` gives the reason for each template, by name. `batch` is None if no sibling has a change."""

    batch: Batch | None
    changes: list[Change] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)


def first(batch: Batch) -> Change:
    """The change whose edit was copied to the others."""
    return batch.changes.select_related("template", "base", "head").earliest("pk")


@transaction.atomic
def approve(batch: Batch, seen: Mapping[int, int], reviewer: User, body: str = "") -> Outcome:
    """Approve every open change, or none."""
    permissions.require_person(reviewer, Role.REVIEWER)
    Template.lock_all(batch.changes.values_list("template", flat=True))
    changes = list(batch.changes.filter(state=Change.State.OPEN).select_related("template").order_by("pk"))
    if {change.pk: change.round for change in changes} != dict(seen):
        raise StaleError(
            "The batch was updated after you opened it, so nothing was approved. Look at it again."
        )
    if not changes:
        raise OperationError("This batch has no open change.")
    if own := [change.template.name for change in changes if change.writers.contains(reviewer)]:
        raise PermissionDenied(
            f"You proposed or wrote the change to {', '.join(own)}, so somebody else must approve the batch."
        )
    for change in changes:
        reviews.approve(change, seen[change.pk], reviewer, body)
    return Outcome(batch, changes)


def release(batch: Batch, seen: Mapping[int, int], user: User) -> Outcome:
    """Release those that are ready. Each passes its own gate, and one that cannot holds up no other."""
    permissions.require_author(user)
    result = Outcome(batch)
    for change in batch.changes.select_related("template").order_by("pk"):
        try:
            if change.pk in seen:
                releases.release(change, seen[change.pk], user)
                result.changes.append(change)
        except (BlockedError, StaleError) as error:
            result.refused[change.template.name] = str(error)
    return result
