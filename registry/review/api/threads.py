"""Threads and their comments."""

from datetime import datetime
from typing import Annotated

from django.http import HttpRequest
from ninja import Query

from registry import models
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.errors import bad_request
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Name, Number, Page, Shown, Whole, Window, example, one_of
from registry.review.operations import threads
from registry.review.queries import anchors
from registry.versions.operations import diffs

router = Subject("threads")

_ANYONE = needs(models.Role.VIEWER)


class Comment(Shown):
    id: int
    author: Name
    body: str
    """Markdown as it was written. Sanitize what you render from it."""
    created_at: datetime
    edited_at: datetime | None


class Thread(Shown):
    id: int
    kind: Annotated[str, one_of(models.Thread.Kind)]
    version: Number
    """The one that was commented on."""
    source: str
    line: int | None
    on_base: bool
    """Whether the line is one that the change removes."""
    current_line: int | None
    """Where that line is now: in the base if `on_base`, and otherwise in the head."""
    difference: str
    quote: str
    outdated: bool
    resolved_by: Name | None
    comments: list[Comment]


class NewComment(Given):
    body: str
    """Markdown."""


class LinePlace(Given):
    version: Whole
    """A head, or the base for a line that is removed."""
    source: str = "default"
    line: Whole


class NewThread(NewComment):
    """With neither `line` nor `difference`, it is on the change as a whole."""

    model_config = example(body="Why this space?", line={"version": 2, "line": 4})

    line: LinePlace | None = None
    difference: str | None = None
    """The `key` of a group in the change's diff."""


class ThreadState(Given):
    resolved: bool


def _placed(change: models.Change) -> list[anchors.Placed]:
    needs_diff = change.threads.filter(kind=models.Thread.Kind.DIFFERENCE).exists()
    return anchors.place(change, diffs.between(change.base, change.head) if needs_diff else None)


def _shown(placed: anchors.Placed) -> Thread:
    thread = placed.thread
    return Thread.of(
        thread, current_line=placed.line, outdated=placed.outdated, comments=thread.comments.all()
    )


def _one(thread: models.Thread) -> Thread:
    return next(_shown(placed) for placed in _placed(thread.change) if placed.thread == thread)


@router.get("/changes/{int:change_id}/threads", response=Page[Thread])
def list_threads(request: HttpRequest, change_id: int, query: Query[Window]) -> Page[Thread]:
    """List a change's threads with their comments, oldest first."""
    return query.page(_placed(find.change(change_id)), _shown)


@router.post("/changes/{int:change_id}/threads", response={201: Thread}, openapi_extra=_ANYONE)
def start_thread(request: HttpRequest, change_id: int, body: NewThread) -> Thread:
    """Comment on a change, on a source line or on a token difference."""
    change, author = find.change(change_id), actor(request)
    match body.line, body.difference:
        case None, None:
            thread = threads.on_change(change, body.body, author)
        case None, str(key):
            thread = threads.on_difference(change, key, body.body, author)
        case LinePlace() as place, None:
            version = find.version_in(change, place.version)
            thread = threads.on_line(change, version, place.source, place.line, body.body, author)
        case _:
            raise bad_request("Give `line` or `difference`, not both.")
    return _one(thread)


@router.patch("/threads/{int:thread_id}", response=Thread)
def resolve_thread(request: HttpRequest, thread_id: int, body: ThreadState) -> Thread:
    """Resolve a thread, or reopen it."""
    thread = find.row(models.Thread.objects.all(), thread_id)
    threads.set_resolved(thread, body.resolved, actor(request))
    return _one(thread)


@router.post("/threads/{int:thread_id}/comments", response={201: Comment}, openapi_extra=_ANYONE)
def reply(request: HttpRequest, thread_id: int, body: NewComment) -> Comment:
    """Reply in a thread."""
    thread = find.row(models.Thread.objects.all(), thread_id)
    return Comment.of(threads.reply(thread, body.body, actor(request)))


@router.patch("/comments/{int:comment_id}", response=Comment, openapi_extra=_ANYONE)
def edit_comment(request: HttpRequest, comment_id: int, body: NewComment) -> Comment:
    """Edit your own comment."""
    comment = find.row(models.Comment.objects.all(), comment_id)
    threads.edit(comment, body.body, actor(request))
    return Comment.of(comment)
