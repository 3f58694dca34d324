"""A change, from its proposal to its release."""

from datetime import datetime
from typing import Annotated, Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Query

from registry import models
from registry.base import links
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.errors import bad_request
from registry.base.api.routing import Subject
from registry.base.api.shapes import Given, Name, Number, Page, Shown, Whole, Window, example, one_of
from registry.models.rollbacks import Rollbacks
from registry.review.operations import changes, releases
from registry.review.queries import change_search
from registry.review.queries.gate import Gate
from registry.versions.api import versions
from registry.versions.api.edits import Edit
from rolecall.comparison import Unreached

router = Subject("changes")


class Side(Shown):
    number: int
    digest: str


class ChangeSummary(Shown):
    id: int
    url: str
    template: Name
    label: str
    title: str
    author: Name | None
    """Null when it came from upstream."""
    state: Annotated[str, one_of(models.Change.State)]
    rolled_back: bool
    """Whether it was released, and a rollback keeps its edits off the label today."""
    round: int
    """Goes up with all that voids an approval. To review or release, name the round that you saw."""
    base: Side
    head: Side
    batch: int | None
    created_at: datetime
    updated_at: datetime


class Condition(Shown):
    name: Literal["base", "checks", "pins", "approvals", "requests"]
    state: Literal["met", "waiting", "unmet"]
    text: str


class ReleaseGate(Shown):
    ready: bool
    """Whether you could release it now, given the role."""
    conditions: list[Condition]
    current: Number | None
    """The label's version. If that is not the base, merge it in."""
    approved_by: list[Name]
    required_approvals: int
    unreached: list[Unreached] | None
    """The changed lines that were not tried, which an approval covers. Null until its diff is first got."""


class Change(ChangeSummary):
    description: str
    gate: ReleaseGate | None
    """Null unless it is open."""
    requested: list[Name]
    """Those asked to review it."""
    writers: list[Name]
    """Those who cannot approve it."""
    released_alone: bool
    ended_at: datetime | None
    ended_by: Name | None


class ChangeFilters(Window):
    state: Annotated[str, one_of(models.Change.State)] | None = None
    template: str = ""
    author: str = ""
    q: str = ""
    """Text in the title."""
    waiting: bool = False
    """Only those that wait for you."""


class Proposal(Given):
    """Give either a saved `version`, or a `parent` and an `edit` of it."""

    model_config = example(title="Stop at a heading", parent=1, edit={"stop_strings": ["\n### User"]})

    title: str
    label: str = models.PRODUCTION
    description: str = ""
    version: Whole | None = None
    parent: Whole | None = None
    edit: Edit | None = None


class Rewording(Given):
    title: str | None = None
    description: str | None = None


class Seen(Given):
    round: Whole
    """The change's round as you saw it."""


def shown(request: HttpRequest, change_id: int) -> Change:
    """As it is now, whatever an operation has just done to it."""
    change = find.change(change_id)
    return Change.of(
        change,
        url=links.absolute(request, change.get_absolute_url()),
        batch=change.batch_id,
        rolled_back=Rollbacks([change]).of(change) is not None,
        gate=_gate(Gate(change, actor(request))) if change.is_open else None,
        requested=change.requested.order_by("username"),
        writers=change.writers.order_by("username"),
    )


def summaries(request: HttpRequest, rows: QuerySet[models.Change], window: Window) -> Page[ChangeSummary]:
    own = ("label", "title", "state", "round", "batch", "created_at", "updated_at")
    sides = [f"{side}__{column}" for side in ("base", "head") for column in Side.model_fields]
    joined = rows.select_related("template", "author", "base", "head")
    light = joined.only(*own, *sides, "template__name", "author__username")
    rollbacks = Rollbacks(window.cut(light))
    return window.page(
        light,
        lambda row: ChangeSummary.of(
            row,
            url=links.absolute(request, row.get_absolute_url()),
            batch=row.batch_id,
            rolled_back=rollbacks.of(row) is not None,
        ),
    )


def _gate(gate: Gate) -> ReleaseGate:
    approvers = [review.reviewer for review in gate.approvals]
    return ReleaseGate.of(gate, ready=gate.is_ready, approved_by=approvers, required_approvals=gate.required)


@router.get("/changes", response=Page[ChangeSummary])
def list_changes(request: HttpRequest, query: Query[ChangeFilters]) -> Page[ChangeSummary]:
    """List changes, the most recently updated first."""
    waiting_for = actor(request) if query.waiting else None
    filters = change_search.Filters(query.state or "", query.template, query.author, query.q, waiting_for)
    return summaries(request, change_search.changes(filters), query)


@router.post("/templates/{name}/changes", response={201: Change})
def propose_change(request: HttpRequest, name: str, body: Proposal) -> Change:
    """Open a change.

    Proposing the same thing again gives the change that is already open.
    """
    proposal = changes.Proposal(body.title, body.label, body.description)
    match body.version, body.parent, body.edit:
        case int(number), None, None:
            change = changes.propose(find.version(name, number), proposal, actor(request))
        case None, int(number), Edit() as edit:
            parent = find.version(name, number)
            content = edit.applied_to(parent.to_template())
            change = changes.propose_edit(parent, content, proposal, actor(request))
        case _:
            raise bad_request("Give either `version`, or both `parent` and `edit`.")
    return shown(request, change.pk)


@router.get("/changes/{int:change_id}", response=Change)
def get_change(request: HttpRequest, change_id: int) -> Change:
    """Get a change, with what its release still needs."""
    return shown(request, change_id)


@router.patch("/changes/{int:change_id}", response=Change)
def reword_change(request: HttpRequest, change_id: int, body: Rewording) -> Change:
    """Edit the title or the description.

    Another's change takes a reviewer.
    """
    changes.reword(find.change(change_id), body.title, body.description, actor(request))
    return shown(request, change_id)


@router.get("/changes/{int:change_id}/versions", response=Page[versions.VersionSummary])
def list_heads(request: HttpRequest, change_id: int, query: Query[Window]) -> Page[versions.VersionSummary]:
    """List each head that a change has had, newest first."""
    return versions.summaries(find.change(change_id).versions.all(), query)


@router.post("/changes/{int:change_id}/versions", response={201: Change})
def revise_change(request: HttpRequest, change_id: int, body: versions.NewVersion) -> Change:
    """Add an edit of the head, which voids approvals."""
    change = find.change(change_id)
    parent = find.version_in(change, body.parent)
    changes.revise(change, parent, body.edit.applied_to(parent.to_template()), actor(request), body.message)
    return shown(request, change_id)


@router.post("/changes/{int:change_id}/release", response=Change)
def release_change(request: HttpRequest, change_id: int, body: Seen) -> Change:
    """Point the label at the head, if the gate allows it."""
    releases.release(find.change(change_id), body.round, actor(request))
    return shown(request, change_id)


@router.post("/changes/{int:change_id}/close", response=Change)
def close_change(request: HttpRequest, change_id: int) -> Change:
    """Close a change without releasing it.

    Another's change takes a reviewer.
    """
    changes.close(find.change(change_id), actor(request))
    return shown(request, change_id)


@router.post("/changes/{int:change_id}/reopen", response=Change)
def reopen_change(request: HttpRequest, change_id: int) -> Change:
    """Reopen a closed change.

    Another's change takes a reviewer.
    """
    changes.reopen(find.change(change_id), actor(request))
    return shown(request, change_id)
