"""Having versions checked: once under each revision of the rules and of their template's cases."""

import json
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet

import rolecall
from registry.models import Change, Check, Label, Run, User, Version
from registry.runs.operations import runs
from registry.versions.queries.rules_revision import RULES_REVISION
from rolecall.tokens.snapshot import hash_of

# Checks that nobody asked for join the queue only this few at a time, so an import never waits long.
MOST_UNASKED = 4


@dataclass(frozen=True)
class Work:
    check: Check
    content: rolecall.Template
    cases: list[rolecall.Case]


def all_current() -> QuerySet[Check]:
    return Check.objects.filter(
        rules_revision=RULES_REVISION, cases_revision=F("version__template__cases_revision")
    ).select_related("run")


def watched() -> QuerySet[Version]:
    """The versions whose checks are kept current: labelled, latest, or the head of an open change."""
    later = Version.objects.filter(template=OuterRef("template"), number__gt=OuterRef("number"))
    labelled = Label.objects.filter(version=OuterRef("pk"))
    proposed = Change.objects.filter(head=OuterRef("pk"), state=Change.State.OPEN)
    return Version.objects.filter(~Exists(later) | Exists(labelled) | Exists(proposed))


def current(version: Version, author: User | None = None) -> Check:
    """The version's check under today's rules and cases. If there is none, this starts it."""
    return all_current().filter(version=version).first() or _start(version, author)


def catch_up() -> None:
    """Start a few of the checks that watched versions lack, as they all do after the rules change."""
    outdated = Check.objects.filter(run=OuterRef("pk")).exclude(rules_revision=RULES_REVISION)
    unfinished = Run.objects.filter(kind=Run.Kind.CHECK, lease_expires_at__isnull=False)
    runs.withdraw(unfinished.filter(Exists(outdated)), "The rules changed before a worker took it.")
    room = MOST_UNASKED - unfinished.count()
    lacking = watched().filter(~Exists(all_current().filter(version=OuterRef("pk"))))
    for version in lacking.order_by("-pk")[: max(room, 0)]:
        current(version)


def has_rules_for(run: Run) -> bool:
    """During an upgrade, a worker can have other rules than the site that started the run."""
    return Check.objects.filter(run=run, rules_revision=RULES_REVISION).exists()


def work_of(run: Run) -> Work | None:
    """What to check. None when the cases have changed since, for then nobody will read the result."""
    check = Check.objects.get(run=run)
    cases = check.version.template.to_cases()
    # Asked after the cases are read, so that no change can fall between the two.
    is_current = all_current().filter(pk=check.pk).exists()
    return Work(check, check.version.to_template(), cases) if is_current else None


@transaction.atomic
def finish(lease: runs.Lease, work: Work, report: rolecall.Report) -> None:
    """Store the report and end the run together, so that a lost lease writes nothing."""
    lease.succeed(work.check.version)
    Check.objects.filter(pk=work.check.pk, errors=None).update(
        result=report.model_dump(mode="json"),
        cases={case.name: _hash(case) for case in work.cases},
        errors=len(report.errors),
        warnings=len(report.warnings),
    )


@transaction.atomic
def _start(version: Version, author: User | None) -> Check:
    template = version.template.lock()
    basis = {"version": version, "rules_revision": RULES_REVISION, "cases_revision": template.cases_revision}
    if started := Check.objects.filter(**basis).first():
        return started
    run = runs.start(Run.Kind.CHECK, f"{template} {version}", {}, author, version=version)
    return Check.objects.create(run=run, **basis)


def _hash(case: rolecall.Case) -> str:
    return hash_of(json.dumps([case.conversation.to_json(), case.ids]).encode())
