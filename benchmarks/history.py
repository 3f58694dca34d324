"""A registry with years of history: copies of one real template's rows, made in bulk."""

import copy
import time
from collections.abc import Callable, Iterable
from typing import Any

from django.db import models

from registry.models import (
    AuditEntry,
    Change,
    Check,
    Comment,
    Label,
    LabelMove,
    Notification,
    Review,
    Role,
    Run,
    Template,
    Thread,
    User,
    Version,
)
from registry.review.operations import changes, reviews, threads
from registry.versions.operations import checks, diffs

TEMPLATES = 1000
VERSIONS = 20_000
CHANGES = 5000
ENTRIES_PER_CHANGE = 20
SIBLINGS = 6
BUSIEST = 1000  # How many of the versions belong to the real template.


def open_a_change(wait: Callable[[], object] = lambda: time.sleep(0.2)) -> int:
    """A real change with a new error, a review and ten threads, by way of the operations."""
    base, author = Version.objects.get(), User.objects.create_user("author", role=Role.AUTHOR)
    source = base.sources["default"].replace("assistant\n", "assistant ")
    proposal = changes.Proposal("Tidy the generation prompt")
    change = changes.propose_edit(base, base.to_template().replace(template=source), proposal, author)
    reviewer = User.objects.get(role=Role.ADMIN)
    reviews.request_changes(change, change.round, reviewer, "It was trained with a **newline**.")
    add_threads(change, 10)
    diffs.between(change.base, change.head)
    while not (checks.current(change.base).done and checks.current(change.head).done):
        wait()
    return change.pk


def add_threads(change: Change, count: int) -> None:
    reviewer = User.objects.get(role=Role.ADMIN)
    for _ in range(count):
        thread = threads.on_line(change, change.head, "default", 1, "Why `this`?", reviewer)
        threads.reply(thread, "Because.", change.author or reviewer)


def grow(share: float = 1) -> int:
    templates, versions, busiest = (round(share * count) for count in (TEMPLATES, VERSIONS, BUSIEST))
    real = Change.objects.get()
    others = _insert(Template(name=f"model-{n}") for n in range(1, templates))
    each = -(-(versions - busiest) // len(others))
    lines = [_versions(real.head, template, 1, each) for template in others]
    lines.append(_versions(real.head, real.template, 3, busiest))
    _label(lines[:-1])
    _insert(LabelMove(template=real.template, name="production", after=version) for version in lines[-1])
    _check(checks.current(real.head), [version for line in lines for version in line])
    _discuss(real, _changes(real, lines))
    return Version.objects.count()


def _versions(model: Version, template: Template, first: int, last: int) -> list[Version]:
    return _insert(_copy(model, template=template, number=n, parent=None) for n in range(first, last + 1))


def _label(lines: list[list[Version]]) -> None:
    _insert(
        Label(template=line[0].template, name="production", version=line[0], sources_hash=str(n // SIBLINGS))
        for n, line in enumerate(lines)
    )
    _insert(
        LabelMove(template=version.template, name="production", after=version)
        for line in lines
        for version in line[4::-1]
    )


def _check(model: Check, versions: list[Version]) -> None:
    runs: list[Run] = _insert(_copy(model.run, version=version) for version in versions)
    copies = [_copy(model, version=run.version, run=run) for run in runs]
    Check.objects.bulk_create(
        copies, batch_size=500, ignore_conflicts=True
    )  # The scheduler starts a few itself.


def _changes(model: Change, lines: list[list[Version]]) -> list[Change]:
    """One in five is open."""
    return _insert(
        _copy(
            model,
            template=line[0].template,
            base=line[0],
            head=line[n + 1],
            state="released" if n else "open",
        )
        for line in lines
        for n in range(CHANGES // TEMPLATES)
    )


def _discuss(model: Change, copies: list[Change]) -> None:
    review, comment, entry = (
        Review.objects.get(),
        Comment.objects.earliest("pk"),
        model.entries.earliest("pk"),
    )
    _insert(_copy(review, change=change, version=change.head) for change in copies)
    started = _insert(
        Thread(change=change, kind=Thread.Kind.CHANGE, version=change.head) for change in copies
    )
    _insert(_copy(comment, thread=thread) for thread in started)
    entries: list[AuditEntry] = _insert(
        _copy(entry, change=change, template=change.template)
        for change in copies
        for _ in range(ENTRIES_PER_CHANGE)
    )
    _insert(Notification(user=review.reviewer, entry=entry) for entry in entries[::ENTRIES_PER_CHANGE])


def _copy[Row: models.Model](row: Row, **columns: Any) -> Row:
    new = copy.copy(row)
    for name, value in (columns | {"pk": None}).items():
        setattr(new, name, value)
    return new


def _insert[Row: models.Model](rows: Iterable[Row]) -> list[Row]:
    listed = list(rows)
    return type(listed[0])._default_manager.bulk_create(listed, batch_size=500)
