"""Templates with the same source, and batches that make one edit to several of them."""

from django.http import HttpRequest
from ninja import Query
from pydantic import Field

from registry import models
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Page, Shown, Whole, Window
from registry.review.api import changes
from registry.review.api.changes import ChangeSummary
from registry.review.operations import batches
from registry.review.operations.siblings import propose, update_outdated
from registry.review.queries import siblings
from registry.versions.api import templates
from registry.versions.api.templates import TemplateSummary

router = Subject("siblings")


class BatchOutcome(Shown):
    batch: int | None
    """Null if no sibling took the edit."""
    changes: list[int]
    """The IDs of those that it was done for."""
    refused: dict[str, str]
    """For each other template, the reason."""


class Carrying(Given):
    round: Whole | None = None
    """If given, the first change must still be in this round."""


class ToSiblings(Carrying):
    templates: list[str]


class SeenChange(changes.Seen):
    id: Whole


class SeenBatch(Given):
    changes: list[SeenChange] = Field(min_length=1)

    @property
    def rounds(self) -> dict[int, int]:
        return {change.id: change.round for change in self.changes}


class BatchApproval(SeenBatch):
    body: str = ""


def _batch(batch_id: int) -> models.Batch:
    return find.row(models.Batch.objects.all(), batch_id)


def _outcome(done: batches.Outcome) -> BatchOutcome:
    changed = [change.pk for change in done.changes]
    return BatchOutcome.of(done, batch=done.batch and done.batch.pk, changes=changed)


@router.get("/templates/{name}/siblings", response=Page[TemplateSummary])
def list_siblings(request: HttpRequest, name: str, query: Query[Window]) -> Page[TemplateSummary]:
    """List the other templates whose production version has the same source."""
    return templates.summaries(siblings.of(find.template(name)), query)


@router.get("/changes/{int:change_id}/siblings", response=Page[TemplateSummary])
def list_change_siblings(request: HttpRequest, change_id: int, query: Query[Window]) -> Page[TemplateSummary]:
    """List the templates that a change's edit can be proposed to."""
    return templates.summaries(siblings.of_change(find.change(change_id)), query)


@router.post("/changes/{int:change_id}/siblings", response=BatchOutcome)
def propose_to_siblings(request: HttpRequest, change_id: int, body: ToSiblings) -> BatchOutcome:
    """Propose a change's edit to siblings, as a batch."""
    return _outcome(propose(find.change(change_id), body.templates, actor(request), body.round))


@router.get("/batches/{int:batch_id}/changes", response=Page[ChangeSummary])
def list_batch_changes(request: HttpRequest, batch_id: int, query: Query[Window]) -> Page[ChangeSummary]:
    """List a batch's changes.

    The first is the one whose edit the others carry.
    """
    return changes.summaries(request, _batch(batch_id).changes.order_by("pk"), query)


@router.post("/batches/{int:batch_id}/carry", response=BatchOutcome)
def carry_batch(request: HttpRequest, batch_id: int, body: Carrying) -> BatchOutcome:
    """Bring the first change's later versions to the others."""
    return _outcome(update_outdated(_batch(batch_id), actor(request), body.round))


@router.post(
    "/batches/{int:batch_id}/approve",
    response=BatchOutcome,
    openapi_extra=needs(models.Role.REVIEWER, person=True),
)
def approve_batch(request: HttpRequest, batch_id: int, body: BatchApproval) -> BatchOutcome:
    """Approve all of a batch's open changes, or none.

    Name each of them, with the round that you saw.
    """
    return _outcome(batches.approve(_batch(batch_id), body.rounds, actor(request), body.body))


@router.post("/batches/{int:batch_id}/release", response=BatchOutcome)
def release_batch(request: HttpRequest, batch_id: int, body: SeenBatch) -> BatchOutcome:
    """Release those of the named changes that are ready."""
    return _outcome(batches.release(_batch(batch_id), body.rounds, actor(request)))
