"""What a change accepts: new errors that are waived, and cases that are re-pinned."""

from datetime import datetime

from django.http import HttpRequest
from ninja import Query

from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject
from registry.base.api.shapes import Given, Name, Page, Shown, Whole, Window
from registry.review.api import changes
from registry.review.api.changes import Change
from registry.review.operations import repins, waivers

router = Subject("waivers and re-pins")


class Waiver(Shown):
    id: int
    rule: str
    subject: str
    reason: str
    author: Name
    created_at: datetime


class Repin(Shown):
    case_id: int
    case: Name
    ids: list[int]
    """They become the case's pin at the release."""
    author: Name
    created_at: datetime


class NewWaiver(Given):
    rule: str
    subject: str
    """Both as the finding has them."""
    reason: str
    round: Whole | None = None
    """If given, the change must still be in this round."""


class NewRepin(Given):
    case_id: Whole
    round: Whole | None = None
    """If given, the change must still be in this round."""


@router.get("/changes/{int:change_id}/waivers", response=Page[Waiver])
def list_waivers(request: HttpRequest, change_id: int, query: Query[Window]) -> Page[Waiver]:
    """List a change's waivers."""
    return query.page(find.change(change_id).waivers.select_related("author").order_by("pk"), Waiver.of)


@router.post("/changes/{int:change_id}/waivers", response={201: Change})
def waive_error(request: HttpRequest, change_id: int, body: NewWaiver) -> Change:
    """Waive a new error, which voids approvals."""
    waivers.waive(find.change(change_id), body.rule, body.subject, body.reason, actor(request), body.round)
    return changes.shown(request, change_id)


@router.delete("/changes/{int:change_id}/waivers/{int:waiver_id}", response=Change)
def withdraw_waiver(request: HttpRequest, change_id: int, waiver_id: int) -> Change:
    """Withdraw a waiver, which voids approvals."""
    waivers.withdraw(find.row(find.change(change_id).waivers.all(), waiver_id), actor(request))
    return changes.shown(request, change_id)


@router.get("/changes/{int:change_id}/repins", response=Page[Repin])
def list_repins(request: HttpRequest, change_id: int, query: Query[Window]) -> Page[Repin]:
    """List a change's re-pins."""
    return query.page(find.change(change_id).repins.select_related("case", "author").order_by("pk"), Repin.of)


@router.post("/changes/{int:change_id}/repins", response={201: Change})
def repin_case(request: HttpRequest, change_id: int, body: NewRepin) -> Change:
    """Re-pin a case to the IDs that the head gives, which voids approvals."""
    change = find.change(change_id)
    repins.repin(change, find.row(change.template.cases.all(), body.case_id), actor(request), body.round)
    return changes.shown(request, change_id)


@router.delete("/changes/{int:change_id}/repins/{int:case_id}", response=Change)
def withdraw_repin(request: HttpRequest, change_id: int, case_id: int) -> Change:
    """Withdraw a re-pin, which voids approvals."""
    change = find.change(change_id)
    repins.withdraw(change, find.row(change.template.cases.all(), case_id), actor(request))
    return changes.shown(request, change_id)
