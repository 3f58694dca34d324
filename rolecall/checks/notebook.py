"""A report as HTML for a notebook."""

from rolecall.checks.findings import SEVERITIES, Finding, Report
from rolecall.io.wording import counted
from rolecall.tokens.notebook import block, first_of, line, lines, of_excerpt, whole

_COLOURS = {"error": "#e5484d", "warning": "#d99a00", "info": "#4c8dff"}


def of_report(report: Report) -> str:
    errors, warnings, notes = (sum(each.severity == name for each in report.findings) for name in SEVERITIES)
    counts = [
        counted(errors, "error"),
        counted(warnings, "warning"),
        *[f"{notes} for information"] * bool(notes),
    ]
    has = [each.name for each in report.capabilities if each.supported]
    lacks = [f"{each.name} ({each.detail})" for each in report.capabilities if not each.supported]
    return whole(
        line(f"from {counted(report.conversations, 'conversation')}.", f"{', '.join(counts)},"),
        first_of(map(_finding, report.findings), len(report.findings)),
        line(", ".join(has), "Supported:") * bool(has),
        line(", ".join(lacks), "Not supported:") * bool(lacks),
        lines([f"{each.name}: {each.effect}" for each in report.switches], "Switches"),
    )


def _finding(finding: Finding) -> str:
    return block(
        _COLOURS[finding.severity],
        line(finding.place, f"{finding.severity} {finding.rule}"),
        line(finding.message),
        of_excerpt(finding.evidence) if finding.evidence else "",
        line(finding.remedy),
    )
