"""What the checks found in a version, and beside another version."""

from typing import Literal

from django.http import HttpRequest
from ninja import Query

import rolecall
from registry.base.api import find
from registry.base.api.routing import Subject
from registry.base.api.shapes import Shown
from registry.models import Check, Version
from registry.versions.api.diffs import Sides
from registry.versions.operations import checks
from registry.versions.queries.check_pair import CheckPair
from rolecall.checks.findings import Finding

router = Subject("findings")


class Progress(Shown):
    state: Literal["pending", "done", "failed"]
    """Ask again while it is pending. Retry the run that has failed."""
    runs: list[int]


class Findings(Progress):
    report: rolecall.Report | None
    """Null until it is done."""


class ComparedFindings(Progress):
    new: list[Finding] | None
    """Null until it is done, like the other two. A finding that has become graver is new."""
    fixed: list[Finding] | None
    unchanged: list[Finding] | None


def _progress(*all_checks: Check) -> dict[str, object]:
    failed, pending = any(c.failed for c in all_checks), any(c.pending for c in all_checks)
    state = "failed" if failed else "pending" if pending else "done"
    return {"state": state, "runs": list(dict.fromkeys(check.run_id for check in all_checks))}


def _compared(before: Version, after: Version) -> ComparedFindings:
    pair = CheckPair(checks.current(before), checks.current(after))
    found = pair.against._asdict() if pair.done else dict.fromkeys(("new", "fixed", "unchanged"))
    return ComparedFindings.model_validate(found | _progress(pair.before, pair.after))


@router.get("/templates/{name}/versions/{int:number}/findings", response=Findings)
def get_findings(request: HttpRequest, name: str, number: int) -> Findings:
    """Get a version's findings, capabilities and switches."""
    check = checks.current(find.version(name, number))
    return Findings.model_validate({"report": check.report if check.done else None} | _progress(check))


@router.get("/templates/{name}/findings", response=ComparedFindings)
def compare_findings(request: HttpRequest, name: str, query: Query[Sides]) -> ComparedFindings:
    """Get one version's findings beside another's, as new, fixed and unchanged."""
    return _compared(*query.versions(name))


@router.get("/changes/{int:change_id}/findings", response=ComparedFindings)
def get_change_findings(request: HttpRequest, change_id: int) -> ComparedFindings:
    """Get the findings of a change's head beside its base's, as new, fixed and unchanged."""
    change = find.change(change_id)
    return _compared(change.base, change.head)
