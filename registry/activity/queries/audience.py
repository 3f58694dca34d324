"""Who should know of an audit entry, and why."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from registry.activity.queries.mentions import mentioned
from registry.models import (
    AuditEntry,
    Change,
    Comment,
    LabelMove,
    Notification,
    Review,
    Role,
    User,
    rollbacks,
    standing_reviews,
)

Kind = Notification.Kind
Audience = dict[int, Kind]

_FOR_THE_NAMED = {
    "change.review_requested": Kind.REVIEW_REQUESTED,
    "change.review_dismissed": Kind.REVIEW_DISMISSED,
}
_FOR_PARTICIPANTS = {
    "change.released": Kind.RELEASED,
    "change.closed": Kind.CLOSED,
    "change.reopened": Kind.REOPENED,
}


def of(entry: AuditEntry) -> Audience:
    """One reason for each person's ID. Nobody is told of their own action, except in the first case."""
    if entry.details.get("review_possible"):
        formerly_alone = User.objects.active(Role.REVIEWER).exclude(username=entry.details["person"])
        return _tell(_ids(formerly_alone), Kind.REVIEW_POSSIBLE)
    if entry.action == "server.stopped_matching":
        return _tell(_ids(User.objects.active(Role.ADMIN)), Kind.STOPPED_MATCHING)
    if entry.action == "label.rolled_back":
        found = _rolled_back(entry)
    else:
        found = _of_change(entry, entry.change) if entry.change else {}
    return {person: kind for person, kind in found.items() if person != entry.actor_id}


def _of_change(entry: AuditEntry, change: Change) -> Audience:
    match entry.action:
        case "change.opened":
            return _tell(_reviewers() | _owners(change), Kind.OPENED) | _mentions(change.description)
        case "change.reworded":
            return _mentions(change.description, entry.details["before"]["description"])
        case "change.revised":  # Those who had approved are told that their approval is void instead.
            waiting = standing_reviews.latest().filter(change=change, verdict=Review.Verdict.REQUEST_CHANGES)
            return _tell(_ids(waiting, "reviewer"), Kind.REVISED)
        case "change.approved" | "change.changes_requested":
            review = Review.objects.get(pk=entry.details["review"])
            kind = Kind.APPROVED if review.verdict == Review.Verdict.APPROVE else Kind.CHANGES_REQUESTED
            return _mentions(review.body) | _tell(_owners(change) or _participants(change), kind)
        case "change.approvals_voided":
            return _tell(_named(entry) | _owners(change), Kind.APPROVAL_VOIDED)
        case "change.commented":
            return _tell(_participants(change), Kind.COMMENTED) | _mentions(_comment(entry))
        case "change.comment_edited":
            return _mentions(_comment(entry), entry.details["before"])
        case action if action in _FOR_THE_NAMED:
            return _tell(_named(entry), _FOR_THE_NAMED[action])
        case action if action in _FOR_PARTICIPANTS:
            return _tell(_participants(change), _FOR_PARTICIPANTS[action])
    return {}


def _rolled_back(entry: AuditEntry) -> Audience:
    """The reviewers, and those who had a part in what was taken back."""
    moves = LabelMove.objects.filter(template=entry.template, name=entry.details["label"])
    left = moves.filter(after__number=entry.details["previous"] or 0).order_by("pk").last()
    people = _reviewers() | ({left.author_id} if left and left.author_id else set())
    for change in rollbacks.undone_by(moves.latest("pk")):
        people |= _participants(change) | ({change.ended_by_id} if change.ended_by_id else set())
    return _tell(people, Kind.ROLLED_BACK)


def _owners(change: Change) -> set[int]:
    return _ids(change.writers.all()) | ({change.author_id} if change.author_id else set())


def _participants(change: Change) -> set[int]:
    return (
        _owners(change)
        | _ids(change.requested.all())
        | _ids(change.reviews.all(), "reviewer")
        | _ids(Comment.objects.filter(thread__change=change), "author")
        | _ids(Notification.objects.filter(entry__change=change, kind=Kind.MENTIONED), "user")
    )


def _reviewers() -> set[int]:
    return _ids(User.objects.active(Role.REVIEWER))


def _named(entry: AuditEntry) -> set[int]:
    return _ids(User.objects.filter(username__in=entry.details["reviewers"]))


def _comment(entry: AuditEntry) -> str:
    return Comment.objects.get(pk=entry.details["comment"]).body


def _mentions(text: str, before: str = "") -> Audience:
    return _tell(mentioned(text) - mentioned(before), Kind.MENTIONED)


def _ids(rows: QuerySet[Any], column: str = "pk") -> set[int]:
    return set(rows.values_list(column, flat=True))


def _tell(people: Iterable[int], kind: Kind) -> Audience:
    return dict.fromkeys(people, kind)
