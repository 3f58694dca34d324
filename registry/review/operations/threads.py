"""Comments. Every role may write them, on a change in any state."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from registry.activity.operations import audit
from registry.base import permissions, validation
from registry.base.errors import OperationError, StaleError
from registry.models import Change, Comment, Thread, User, Version
from registry.review.queries import anchors
from registry.versions.operations import diffs
from registry.versions.queries import source_diff


def on_change(change: Change, body: str, author: User) -> Thread:
    permissions.require_writer(author)
    return _start(change, Thread.Kind.CHANGE, change.head, body, author)


def on_line(change: Change, version: Version, source: str, line: int, body: str, author: User) -> Thread:
    """`version` is the one whose line the person saw: a head, or a base for a line that is removed."""
    permissions.require_writer(author)
    is_own = version.template_id == change.template_id
    lines = source_diff.split(version.sources.get(source, "")) if is_own else []
    if not 1 <= line <= len(lines):
        raise OperationError(f"{version} has no line {line} in the source {source!r:.60}.")
    on_base = version == change.base or not change.versions.contains(version)
    place = {"source": source, "line": line, "quote": lines[line - 1], "on_base": on_base}
    return _start(change, Thread.Kind.LINE, version, body, author, **place)


def on_difference(change: Change, key: str, body: str, author: User) -> Thread:
    permissions.require_writer(author)
    groups = {anchors.key_of(group): group for group in diffs.between(change.base, change.head).groups}
    if key not in groups:
        raise StaleError(f"{change.head} has no such token difference. The change may have a new version.")
    place = {"difference": key, "quote": anchors.quote_of(groups[key])}
    return _start(change, Thread.Kind.DIFFERENCE, change.head, body, author, **place)


@transaction.atomic
def reply(thread: Thread, body: str, author: User) -> Comment:
    permissions.require_writer(author)
    thread.change.template.lock()
    comment = Comment.objects.create(thread=thread, author=author, body=_body(body))
    place = (
        f" on line {thread.line}" if thread.line else " on a token difference" if thread.difference else ""
    )
    audit.record(
        author, "change.commented", f"commented{place}", thread.change, thread=thread.pk, comment=comment.pk
    )
    return comment


@transaction.atomic
def edit(comment: Comment, body: str, author: User) -> None:
    permissions.require_writer(author)
    if comment.author_id != author.pk:
        raise PermissionDenied("Only its author can edit a comment.")
    comment.thread.change.template.lock()
    comment.refresh_from_db(fields=["body"])
    before, comment.body = comment.body, _body(body)
    if before != comment.body:
        comment.edited_at = timezone.now()
        comment.save()
        details = {"comment": comment.pk, "before": before}
        audit.record(author, "change.comment_edited", "edited a comment", comment.thread.change, **details)


@transaction.atomic
def set_resolved(thread: Thread, resolved: bool, user: User) -> None:
    permissions.require_author(user)
    thread.change.template.lock()
    thread.resolved_by = user if resolved else None
    if Thread.objects.filter(pk=thread.pk, resolved_by__isnull=resolved).update(
        resolved_by=thread.resolved_by
    ):
        word = "resolved" if resolved else "reopened"
        audit.record(user, f"change.thread_{word}", f"{word} a thread", thread.change, thread=thread.pk)


@transaction.atomic
def _start(change: Change, kind: str, version: Version, body: str, author: User, **place: object) -> Thread:
    thread = Thread.objects.create(change=change, kind=kind, version=version, **place)
    reply(thread, body, author)
    return thread


def _body(text: str) -> str:
    if body := validation.prose(text, "A comment"):
        return body
    raise OperationError("Write a comment first.")
