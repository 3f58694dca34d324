"""Having servers verified: on demand, when their label moves, and again while they catch up with it."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Concat
from django.utils import timezone

from registry.activity.operations import audit
from registry.base import locks, permissions, validation
from registry.base.errors import OperationError, StaleError
from registry.models import Notification, Run, Server, Template, User, Verification, Version
from registry.runs.operations import runs
from registry.versions.operations import labels
from registry.versions.queries import label_history

Outcome = Verification.Outcome

# A server has this long after a move of its label to restart with the new version.
GRACE = timedelta(minutes=30)
# Meanwhile, each wait is as long as the time since the move, within these bounds.
_SHORTEST_WAIT, _LONGEST_WAIT = timedelta(minutes=1), timedelta(minutes=10)
MOST_EARLIER = 5


@dataclass(frozen=True)
class Found:
    outcome: Outcome
    summary: str
    matched: Version | None = None
    result: dict[str, Any] | None = None
    resembles: Version | None = None


@transaction.atomic
def verify(server: Server, author: User) -> Run:
    """Start a run, or give the one that is under way."""
    permissions.require_author(author)
    lock(server)
    if labels.version_of(server.template, server.label) is None:
        raise OperationError(f"{server.template} has no label {server.label} any more to verify against.")
    newest = _newest(server)
    if newest is None or newest.run.finished:
        newest = start(server, author)
    assert newest is not None
    return newest.run


def label_moved(sender: Template, name: str, author: User | None, **_: object) -> None:
    """Called inside the transaction that moves a label."""
    for server in locks.held(sender.servers.filter(label=name)).order_by("pk"):
        start(server, author)


def start(server: Server, author: User | None) -> Verification | None:
    """For operations that have checked permission and locked the server. None when its label is gone."""
    runs.withdraw(_runs(server), "A newer run took its place.")
    Server.objects.filter(pk=server.pk).update(due_at=None)
    if (version := labels.version_of(server.template, server.label)) is None:
        return None
    run = runs.start(Run.Kind.VERIFY, server.name, {"server": server.pk}, author, version=version)
    return server.verifications.create(run=run, version=version)


def break_off(server: Server, reason: str) -> None:
    """End its runs, even those that a worker holds, and take back the notifications that lead to its page."""
    for run in _runs(server).filter(finished_at=None):
        runs.abandon(run, "withdrawn", reason)
    told = Notification.objects.filter(
        kind=Notification.Kind.STOPPED_MATCHING, entry__template=server.template
    )
    own = [each.pk for each in told.select_related("entry") if each.entry.details["server"] == server.pk]
    Notification.objects.filter(pk__in=own).delete()


def start_afresh(server: Server) -> None:
    """Before an edit after which its results would be about something else. The caller saves the server."""
    break_off(server, "The server was edited.")
    _runs(server).update(subject=Concat("subject", Value(", before an edit")))
    server.verifications.update(server=None)
    server.has_matched = False


def verify_due() -> None:
    """Called by the scheduler."""
    due = Server.objects.filter(due_at__lte=timezone.now())
    for pk in list(due.values_list("pk", flat=True)):
        with transaction.atomic():
            if server := locks.held(due.filter(pk=pk)).first():
                start(server, None)


def earlier_versions(current: Version, label: str) -> list[Version]:
    """Those that the label held before, the most recent first."""
    template = current.template
    held = [number for number in label_history.held(template, label) if number != current.number]
    found = template.versions.filter(number__in=held[:MOST_EARLIER])
    return sorted(found, key=lambda version: held.index(version.number))


@transaction.atomic
def finish(lease: runs.Lease, verification: Verification, found: Found) -> None:
    """Only the newest verification sets its server's state. An earlier one is just stored."""
    server = locks.held(Server.objects.filter(pk=verification.server_id or 0)).first()
    lease.report(found.summary, 1)
    lease.succeed(verification.version)
    columns = vars(found) | {"summary": validation.storable(found.summary)}
    Verification.objects.filter(pk=verification.pk).update(**columns)
    if server is None or _newest(server) != verification:
        return
    if labels.version_of(server.template, server.label) == verification.version:
        _follow_up(server, found)


def lock(server: Server) -> None:
    try:
        server.refresh_from_db(from_queryset=locks.held(Server.objects.all()))
    except Server.DoesNotExist:
        raise StaleError("The server has been removed.") from None


def _runs(server: Server) -> QuerySet[Run]:
    return Run.objects.filter(pk__in=server.verifications.values("run"))


def _newest(server: Server) -> Verification | None:
    return server.verifications.select_related("run").defer("result").order_by("pk").last()


def _follow_up(server: Server, found: Found) -> None:
    age = timezone.now() - label_history.moves(server.template, server.label)[0].created_at
    is_fine, catching_up = found.outcome in (Outcome.MATCHES, Outcome.NO_DIFFERENCE), age < GRACE
    is_wrong = found.outcome == Outcome.DIFFERS and not found.resembles
    if catching_up and (found.resembles or not is_fine):
        server.due_at = timezone.now() + min(max(age, _SHORTEST_WAIT), _LONGEST_WAIT)
    if is_fine:
        server.has_matched = True
    elif server.has_matched and (is_wrong or not catching_up):
        server.has_matched = False
        summary = f"found that the server {server} no longer passes verification against {server.label}"
        told = {"name": server.name, "label": server.label, "outcome": found.outcome, "found": found.summary}
        audit.record(None, "server.stopped_matching", summary, server.template, server=server.pk, **told)
    server.save(update_fields=["has_matched", "due_at"])
