"""Bringing a change up to date with its label."""

from django.http import HttpRequest

from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject, refusals
from registry.base.api.shapes import Given, Number, Shown, Whole
from registry.review.api import changes
from registry.review.operations import merges
from registry.versions.api.edits import Edit
from registry.versions.api.versions import Content
from rolecall.template.content import as_json

router = Subject("merges")


class Conflict(Shown):
    field: str
    description: str


class Merge(Shown):
    head: Number
    onto: Number
    """The label's version."""
    conflicts: list[Conflict]
    merged: Content
    """Conflicts are marked in the sources. Any other field that conflicts has the head's value."""


class Resolution(Given):
    head: Whole
    onto: Whole
    """Both as the preview gave them."""
    edit: Edit
    """An edit of the preview's `merged`."""


@router.get("/changes/{int:change_id}/merge", response=Merge, openapi_extra={"responses": refusals(409)})
def preview_merge(request: HttpRequest, change_id: int) -> Merge:
    """Preview the merge of the head and the label's version, with its conflicts."""
    update = merges.preview(find.change(change_id))
    merged = Content(**as_json(update.merged.template))
    return Merge.of(update, conflicts=update.merged.conflicts, merged=merged)


@router.post("/changes/{int:change_id}/merge", response={201: changes.Change})
def merge_change(request: HttpRequest, change_id: int) -> changes.Change:
    """Merge the label's version into a change, if nothing conflicts."""
    merges.update(find.change(change_id), actor(request))
    return changes.shown(request, change_id)


@router.post("/changes/{int:change_id}/resolve", response={201: changes.Change})
def resolve_conflicts(request: HttpRequest, change_id: int, body: Resolution) -> changes.Change:
    """Merge the label's version into a change, with your choice for each conflict."""
    change = find.change(change_id)
    head, onto = find.version_in(change, body.head), find.version_in(change, body.onto)
    content = body.edit.applied_to(merges.preview(change).merged.template)
    merges.resolve(change, head, onto, content, actor(request))
    return changes.shown(request, change_id)
