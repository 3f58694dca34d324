"""What binds an approval to what was reviewed.

A change's round goes up with each thing that voids approvals.
Whoever approves or releases names the round that they saw.
"""

from registry.activity.operations import audit
from registry.base.errors import StaleError
from registry.models import Change, Review, Template, User


def lock_open(change: Change, seen: int | None = None) -> None:
    """Take the template's lock, and bring `change` up to date. Call it first in a transaction."""
    template = change.template.lock()
    change.refresh_from_db()
    change.template = template
    if not change.is_open:
        raise StaleError(f"Change {change} is already {change.state}.")
    if seen is not None and seen != change.round:
        raise StaleError(f"Change {change} was updated after you opened it. Look at it again.")


def advance(change: Change, actor: User | None, cause: str) -> None:
    """Void the approvals, and ask those who had reviewed this round to look again."""
    reviews = change.reviews.filter(round=change.round).select_related("reviewer").order_by("pk")
    verdicts = {review.reviewer: review.verdict for review in reviews}
    change.round += 1
    change.save(update_fields=["round"])
    change.requested.add(*verdicts)
    change.requested.remove(*change.writers.all())
    if voided := [reviewer for reviewer, verdict in verdicts.items() if verdict == Review.Verdict.APPROVE]:
        names = [reviewer.username for reviewer in voided]
        summary = f"voided the approval of {', '.join(names)}: {cause}"
        audit.record(actor, "change.approvals_voided", summary, change, reviewers=names)


def pin_altered(sender: Template, actor: User | None, deed: str, **_: object) -> None:
    """An altered pin voids the approvals of every open change. The caller holds the lock."""
    for change in sender.changes.filter(state=Change.State.OPEN).order_by("pk"):
        audit.record(actor, "change.pin_altered", f"{deed}, outside this change", change)
        advance(change, actor, "a pinned case was altered")
