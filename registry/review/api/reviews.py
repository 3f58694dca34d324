"""Asking for reviews, and giving them."""

from datetime import datetime
from typing import Annotated

from django.http import HttpRequest
from ninja import Query
from pydantic import Field

from registry import models
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Name, Number, Page, Shown, Window, one_of
from registry.review.api import changes
from registry.review.api.changes import Change
from registry.review.operations import reviews

router = Subject("reviews")

_IN_PERSON = needs(models.Role.REVIEWER, person=True)


class Review(Shown):
    id: int
    reviewer: Name
    verdict: Annotated[str, one_of(models.Review.Verdict)]
    body: str
    version: Number
    round: int
    """An approval counts only while this is the change's round."""
    dismissed_by: Name | None
    created_at: datetime


class Reviewer(Shown):
    username: str
    requested: bool


class Approval(changes.Seen):
    body: str = ""


class Objection(changes.Seen):
    body: str
    """What should change, in Markdown."""


class ReviewRequest(Given):
    reviewers: list[str] = Field(min_length=1, max_length=100)


class Dismissal(Given):
    reviewer: str
    reason: str


@router.get("/changes/{int:change_id}/reviewers", response=Page[Reviewer])
def list_reviewers(request: HttpRequest, change_id: int, query: Query[Window]) -> Page[Reviewer]:
    """List those who could approve a change."""
    change = find.change(change_id)
    asked = set(change.requested.all())
    return query.page(reviews.eligible(change), lambda user: Reviewer.of(user, requested=user in asked))


@router.post("/changes/{int:change_id}/reviewers", response=Change)
def request_reviews(request: HttpRequest, change_id: int, body: ReviewRequest) -> Change:
    """Ask people to review."""
    reviews.request_reviews(find.change(change_id), map(find.person, body.reviewers), actor(request))
    return changes.shown(request, change_id)


@router.delete("/changes/{int:change_id}/reviewers/{username}", response=Change)
def withdraw_review_request(request: HttpRequest, change_id: int, username: str) -> Change:
    """No longer ask a person to review."""
    reviews.withdraw_request(find.change(change_id), find.person(username), actor(request))
    return changes.shown(request, change_id)


@router.get("/changes/{int:change_id}/reviews", response=Page[Review])
def list_reviews(request: HttpRequest, change_id: int, query: Query[Window]) -> Page[Review]:
    """List a change's reviews, oldest first.

    Each person's last one stands. Compare its `version` with the head to see what has changed since.
    """
    rows = find.change(change_id).reviews.select_related("reviewer", "dismissed_by", "version")
    return query.page(rows.order_by("pk"), Review.of)


@router.post("/changes/{int:change_id}/approve", response=Change, openapi_extra=_IN_PERSON)
def approve_change(request: HttpRequest, change_id: int, body: Approval) -> Change:
    """Approve a change that you did not write.

    That covers the changed lines that were not tried, which are `unreached` in its diff.
    """
    reviews.approve(find.change(change_id), body.round, actor(request), body.body)
    return changes.shown(request, change_id)


@router.post(
    "/changes/{int:change_id}/request-changes", response=Change, openapi_extra=needs(models.Role.REVIEWER)
)
def request_changes(request: HttpRequest, change_id: int, body: Objection) -> Change:
    """Request changes, which blocks the release."""
    reviews.request_changes(find.change(change_id), body.round, actor(request), body.body)
    return changes.shown(request, change_id)


@router.post("/changes/{int:change_id}/dismiss", response=Change, openapi_extra=_IN_PERSON)
def dismiss_review(request: HttpRequest, change_id: int, body: Dismissal) -> Change:
    """Withdraw your review.

    Another's takes an admin.
    """
    reviews.dismiss(find.change(change_id), find.person(body.reviewer), body.reason, actor(request))
    return changes.shown(request, change_id)
