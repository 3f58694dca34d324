"""The two ways in which a protected label moves."""

from django.db import transaction

from registry.activity.operations import audit
from registry.base import permissions, validation
from registry.base.errors import BlockedError, OperationError, StaleError
from registry.models import Change, LabelMove, User, Version, rollbacks
from registry.review.operations import changes, rounds
from registry.review.queries.gate import Gate
from registry.versions.operations import checks, labels


def release(change: Change, seen: int, user: User) -> None:
    """`seen` is the change's round as the person saw it."""
    permissions.require_author(user)
    # Outside the transaction, so that a refusal does not undo the start of a check that is missing.
    checks.current(change.base)
    checks.current(change.head)
    with transaction.atomic():
        rounds.lock_open(change, seen)
        gate = Gate(change, user)
        if not gate.is_ready:
            missing = " ".join(f"{condition.text}." for condition in gate.missing)
            raise BlockedError(f"{change.head} cannot be released yet. {missing}")
        _release(change, gate, user)


@transaction.atomic
def roll_back(version: Version, label: str, reason: str, user: User, seen: Version | None = None) -> None:
    """Point a label at a version that it held before. `seen` is where the person saw it point."""
    permissions.require_author(user)
    label, reason = labels.label_name(label), validation.reason(reason, "Say why you roll back.")
    template = version.template.lock()
    current = labels.version_of(template, label)
    if not template.label_moves.filter(name=label, after=version).exists():
        raise OperationError(f"{label} has never pointed at {version}. Propose a change instead.")
    if current == version:
        raise StaleError(f"{label} already points at {version}, so nothing was changed.")
    if seen not in (None, current):
        raise StaleError(
            f"Nothing was rolled back: {label} has moved, and points at {current or 'nothing'} now."
        )
    labels.move(template, label, version, user, kind=LabelMove.Kind.ROLLBACK, reason=reason)
    details = {
        "label": label,
        "version": version.number,
        "previous": current and current.number,
        "reason": reason,
    }
    audit.record(
        user, "label.rolled_back", f"rolled {label} back to {version}: {reason}", template, **details
    )
    for undone in rollbacks.undone_by(template.label_moves.latest("pk")):
        summary = f"undid the release of {undone.head}, so {label} is back at {version}: {reason}"
        audit.record(user, "change.rolled_back", summary, undone)
    checks.current(version)


def _release(change: Change, gate: Gate, user: User) -> None:
    change.released_alone = gate.is_alone
    details = {
        "label": change.label,
        "version": change.head.number,
        "previous": gate.current and gate.current.number,
        "approved_by": [review.reviewer.username for review in gate.approvals],
        "alone": gate.is_alone,
    }
    # Ended first, since the pins that move with the label void the approvals of open changes.
    changes.end(change, Change.State.RELEASED, user)
    labels.move(change.template, change.label, change.head, user, kind=LabelMove.Kind.RELEASE, change=change)
    summary = f"released {change.head} to {change.label}"
    summary += ", working alone and without approval" if change.released_alone else ""
    audit.record(user, "change.released", summary, change, **details)
