"""Asking for reviews, and giving them."""

from collections.abc import Iterable

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from registry.activity.operations import audit
from registry.base import permissions, validation
from registry.base.errors import OperationError
from registry.models import Change, Review, Role, User
from registry.review.operations import rounds
from registry.review.queries.gate import Gate
from rolecall.io.wording import counted


def eligible(change: Change) -> QuerySet[User]:
    """Those who could approve it."""
    return User.objects.active(Role.REVIEWER).exclude(pk__in=change.writers.all()).order_by("username")


@transaction.atomic
def request_reviews(change: Change, reviewers: Iterable[User], author: User) -> None:
    permissions.require_author(author)
    rounds.lock_open(change)
    able, asked = set(eligible(change)), set(change.requested.all())
    new = [reviewer for reviewer in dict.fromkeys(reviewers) if reviewer not in asked]
    if unable := [reviewer for reviewer in new if reviewer not in able]:
        raise OperationError(
            f"{unable[0]} cannot review this change: that takes a reviewer who did not write it."
        )
    if names := [reviewer.username for reviewer in new]:
        change.requested.add(*new)
        audit.record(
            author, "change.review_requested", f"asked {', '.join(names)} to review", change, reviewers=names
        )


@transaction.atomic
def withdraw_request(change: Change, reviewer: User, author: User) -> None:
    permissions.require_author(author)
    rounds.lock_open(change)
    if change.requested.contains(reviewer):
        change.requested.remove(reviewer)
        audit.record(author, "change.request_withdrawn", f"no longer asks {reviewer} to review", change)


@transaction.atomic
def approve(change: Change, seen: int, reviewer: User, body: str = "") -> Review:
    """`seen` is the change's round as the reviewer saw it."""
    permissions.require_person(reviewer, Role.REVIEWER)
    rounds.lock_open(change, seen)
    summary = f"approved {change.head}"
    if lines := Gate(change, reviewer).unreached:
        summary += f", with {counted(len(lines), 'changed line')} that no conversation tried"
    return _give(change, reviewer, Review.Verdict.APPROVE, body, "change.approved", summary)


@transaction.atomic
def request_changes(change: Change, seen: int, reviewer: User, body: str) -> Review:
    permissions.require_writer(reviewer, Role.REVIEWER)
    if not body.strip():
        raise OperationError("Say what should change.")
    rounds.lock_open(change, seen)
    summary = f"requested changes to {change.head}"
    return _give(change, reviewer, Review.Verdict.REQUEST_CHANGES, body, "change.changes_requested", summary)


@transaction.atomic
def dismiss(change: Change, reviewer: User, reason: str, user: User) -> None:
    """Withdraw one's own review. An admin can dismiss another's, so that no absence blocks a release."""
    permissions.require_person(user, Role.REVIEWER if user == reviewer else Role.ADMIN)
    reason = validation.reason(reason, "Say why the review no longer stands.")
    rounds.lock_open(change)
    last = change.reviews.filter(reviewer=reviewer).order_by("pk").last()
    if last is None or last.verdict == Review.Verdict.DISMISSED:
        raise OperationError(f"{reviewer} has no review of this change to dismiss.")
    columns = {"version": last.version, "round": last.round, "body": reason, "dismissed_by": user}
    Review.objects.create(change=change, reviewer=reviewer, verdict=Review.Verdict.DISMISSED, **columns)
    summary = f"dismissed the review by {reviewer}: {reason}"
    audit.record(user, "change.review_dismissed", summary, change, reviewers=[reviewer.username])


def _give(change: Change, reviewer: User, verdict: str, body: str, action: str, summary: str) -> Review:
    if change.writers.contains(reviewer):
        raise PermissionDenied(
            "You proposed this change or wrote a version in it, so somebody else must review it."
        )
    body = validation.prose(body, "The review")
    last = change.reviews.filter(reviewer=reviewer).order_by("pk").last()
    change.requested.remove(reviewer)
    if last and (last.verdict, last.body, last.round) == (verdict, body, change.round):
        return last
    review = Review.objects.create(
        change=change, reviewer=reviewer, verdict=verdict, body=body, version=change.head, round=change.round
    )
    audit.record(
        reviewer, action, summary, change, review=review.pk, version=change.head.number, label=change.label
    )
    return review
