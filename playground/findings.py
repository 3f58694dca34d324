"""The findings of the template as edited, with what the page needs to show each and to apply its fix."""

from dataclasses import dataclass
from typing import Any

from playground import edits, slow_work
from playground.chat import dump
from playground.examples import as_input
from playground.state import Edits
from rolecall import Case, Template
from rolecall.checks import Finding, Report


@dataclass(frozen=True)
class Listed:
    finding: Finding
    is_new: bool
    data: dict[str, Any]  # for the page's script

    @property
    def key(self) -> str:
        return ":".join(self.finding.key)


@dataclass(frozen=True)
class Findings:
    """`fixed` are the findings of the saved version, or of a change's base, that are gone."""

    report: Report
    listed: list[Listed]
    fixed: list[Finding]

    @property
    def shown(self) -> list[Listed]:
        grave = (each for each in self.listed if each.finding.severity != "info")
        return sorted(grave, key=lambda each: (each.finding.severity, not each.is_new))

    @property
    def folded(self) -> list[Listed]:
        return [each for each in self.listed if each.finding.severity == "info"]

    @property
    def new_folded(self) -> int:
        return sum(each.is_new for each in self.folded)


def findings_of(given: Edits, saved: Template, since: Template, cases: list[Case]) -> Findings:
    baseline = slow_work.check(since, cases)
    report = slow_work.check(edits.apply(given, saved), cases)
    against = report.against(baseline)
    new = {finding.key for finding in against.new}
    listed = [Listed(each, each.key in new, _data(each, given, saved)) for each in report.findings]
    # A source that does not render loses its findings without having been fixed.
    return Findings(report, listed, against.fixed if report.capabilities else [])


def _data(finding: Finding, given: Edits, saved: Template) -> dict[str, Any]:
    return finding.model_dump(include={"probe", "span", "line", "source"}) | {
        "input": finding.conversation and as_input(finding.conversation),
        "edits": finding.fix and as_edits(finding.fix.changes, given, saved),
    }


def as_edits(changes: dict[str, Any], given: Edits, saved: Template) -> dict[str, Any]:
    """Keywords of `Template.replace` as fields of `Edits`."""
    fields = {name: dump(value) if name in edits.JSON_BOXES else value for name, value in changes.items()}
    if "control_ids" in fields:
        wanted = set(fields.pop("control_ids"))
        unchosen = given.model_copy(update={"control_added": [], "control_removed": []})
        base = set(edits.apply(unchosen, saved).control_ids)
        fields |= {"control_added": sorted(wanted - base), "control_removed": sorted(base - wanted)}
    return fields
