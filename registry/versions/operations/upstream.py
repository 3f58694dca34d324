"""Asking for a template to be compared with the hub, by hand or on a schedule."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from registry.activity.operations import audit
from registry.base import permissions
from registry.base.errors import OperationError
from registry.models import PRODUCTION, Run, Template, User, Version
from registry.runs.operations import runs
from registry.versions.operations import labels

# Scheduled checks join the queue only this few at a time, so an import never waits long.
MOST_SCHEDULED = 4


def check(template: Template, author: User) -> Run:
    """Start a run, or give the one that is under way."""
    permissions.require_author(author)
    imported(template)
    return _start(template, author)


@transaction.atomic
def follow(template: Template, follows: bool, author: User) -> None:
    """Turn the schedule on or off."""
    permissions.require_author(author)
    if follows:
        imported(template)
    template.follows_upstream = follows
    if template.lock().follows_upstream != follows:
        template.save(update_fields=["follows_upstream"])
        summary = f"turned {'on' if follows else 'off'} scheduled checks of upstream"
        audit.record(author, "upstream.scheduled", summary, template, follows=follows)


def check_due() -> None:
    """Called by the scheduler. A run that failed counts too, so a hub that is down is not asked again."""
    room = MOST_SCHEDULED - _unfinished(Run.objects.filter(kind=Run.Kind.UPSTREAM)).count()
    since = timezone.now() - timedelta(hours=settings.ROLECALL_UPSTREAM_HOURS)
    last = Subquery(runs_of(OuterRef("pk")).values("created_at")[:1])
    following = Template.objects.filter(follows_upstream=True).annotate(last=last)
    due = following.filter(Q(last=None) | Q(last__lte=since)).order_by(F("last").asc(nulls_first=True), "pk")
    for template in due[: max(room, 0)]:
        _start(template, None)


def imported(template: Template) -> Version:
    """The production version, whose provenance names the revision last imported."""
    version = labels.version_of(template, PRODUCTION)
    if version is None:
        raise OperationError(f"{template} has no {PRODUCTION} label to compare with the hub.")
    if not version.provenance_revision:
        raise OperationError(f"{template} {version} did not come from the hub, so it has no upstream.")
    return version


def runs_of(template: Template | OuterRef) -> QuerySet[Run]:
    """The newest first."""
    return Run.objects.filter(kind=Run.Kind.UPSTREAM, version__template=template).order_by("-pk")


@transaction.atomic
def _start(template: Template, author: User | None) -> Run:
    template.lock()
    if under_way := _unfinished(runs_of(template)).first():
        return under_way
    if author is None:
        # What a scheduled run found stays in its change. The rows would only pile up.
        runs_of(template).filter(author=None, retry__isnull=True).delete()
    version = labels.version_of(template, PRODUCTION) or template.latest_version()
    return runs.start(Run.Kind.UPSTREAM, template.name, {}, author, version=version)


def _unfinished(rows: QuerySet[Run]) -> QuerySet[Run]:
    return rows.filter(lease_expires_at__isnull=False)
