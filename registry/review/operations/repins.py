"""Re-pinning a case as part of a change. The case itself keeps its pin until the release."""

from contextlib import suppress

from django.db import transaction

import rolecall
from registry.activity.operations import audit
from registry.base import permissions
from registry.base.errors import OperationError, StaleError
from registry.models import Case, Change, Repin, User
from registry.review.operations import rounds
from registry.versions.operations import cases


def repin(change: Change, case: Case, author: User, seen: int | None = None) -> None:
    permissions.require_author(author)
    head = change.head
    ids = cases.ids_of(case, head)
    with transaction.atomic():
        rounds.lock_open(change, seen)
        stored = Case.objects.filter(pk=case.pk).first()
        if change.head != head or stored is None:
            raise StaleError(f"The change or the case “{case}” was updated meanwhile. Look at it again.")
        if stored.ids in (None, ids):
            raise OperationError(f"The case “{case}” has no pin that {head} differs from.")
        if Repin.objects.get_or_create(change=change, case=case, defaults={"ids": ids, "author": author})[1]:
            audit.record(author, "change.repinned", f"re-pinned “{case}” to {head}", change, case=case.name)
            rounds.advance(change, author, f"“{case}” was re-pinned")


@transaction.atomic
def withdraw(change: Change, case: Case, author: User) -> None:
    permissions.require_author(author)
    rounds.lock_open(change)
    if change.repins.filter(case=case).delete()[0]:
        audit.record(
            author, "change.repin_withdrawn", f"withdrew the re-pin of “{case}”", change, case=case.name
        )
        rounds.advance(change, author, f"the re-pin of “{case}” was withdrawn")


def still_true(change: Change, content: rolecall.Template) -> list[int]:
    """The IDs of the re-pins that a new version gives the same tokens for."""
    kept = []
    for each in change.repins.select_related("case"):
        with suppress(rolecall.RolecallError):
            if content.reference_ids(each.case.to_case().conversation) == each.ids:
                kept.append(each.pk)
    return kept
