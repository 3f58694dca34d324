"""`rolecall check` and `rolecall rules`."""

from collections import Counter
from collections.abc import Sequence
from textwrap import indent
from typing import Annotated

import typer

import rolecall
from rolecall.checks import catalog
from rolecall.checks.findings import Against, Finding, Report
from rolecall.cli.findings import print_findings, print_paragraph, print_prose, section
from rolecall.cli.inputs import open_template, read_cases
from rolecall.cli.options import AsJson, Baseline, CaseFiles, Ignored, LoaderName, Source, TemplateFile
from rolecall.cli.remedies import NONE, Remedies, flags_of, with_remedies
from rolecall.cli.terminal import print_json
from rolecall.io.wording import counted


@with_remedies
def check(
    source: Source,
    template: TemplateFile = None,
    loader: LoaderName = None,
    case: CaseFiles = None,
    ignore: Ignored = None,
    baseline: Baseline = None,
    remedies: Remedies = NONE,
    as_json: AsJson = False,
) -> None:
    """Check a template, its tokenizer and its stops together. Errors give the exit status 1."""
    ignored = [catalog.rule(name).name for name in ignore or ()]
    checked = open_template(source, template, loader, remedies)
    cases = read_cases(case, checked)
    report = rolecall.check(checked, cases, ignored)
    against = None
    if baseline:
        against = report.against(rolecall.check(open_template(baseline, loader=loader), cases, ignored))
    findings = against.new if against else report.findings
    if as_json:
        parts = against._asdict() if against else {}
        keys = {part: [finding.key for finding in found] for part, found in parts.items()}
        whole = report.model_dump(mode="json")
        for fix in filter(None, (finding["fix"] for finding in whole["findings"])):
            fix["flags"] = flags_of(fix["changes"], checked)
        print_json(whole | keys)
    else:
        print_findings(findings, checked)
        _print_summary(report, findings, against)
    raise typer.Exit(int(any(finding.severity == "error" for finding in findings)))


def _print_summary(report: Report, shown: Sequence[Finding], against: Against | None) -> None:
    for capability in report.capabilities:
        typer.echo(f"{capability.name:22}{'yes' if capability.supported else f'no: {capability.detail}'}")
    if report.switches:
        print_paragraph(section("Switches", [f"{each.name}: {each.effect}" for each in report.switches]))
    counts, new = Counter(finding.severity for finding in shown), "new " if against else ""
    summary = [counted(counts["error"], f"{new}error"), counted(counts["warning"], f"{new}warning")]
    summary += [f"{counts['info']} for information"] if counts["info"] else []
    summary += [f"{len(against.fixed)} fixed", f"{len(against.unchanged)} unchanged"] if against else []
    gap = "\n" if report.capabilities else ""
    typer.echo(f"{gap}{', '.join(summary)}, from {report.conversations} conversations.")
    if any(finding.fix for finding in shown):
        typer.echo("Give a fix's flags to this command to try it, and to `rolecall export` to keep it.")
    if shown:
        typer.echo("`rolecall rules RULE` explains a rule.")


def rules(
    name: Annotated[
        str | None, typer.Argument(help="A rule to explain. Without one, all are listed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the rules that `check` runs, or explain one."""
    chosen = [catalog.rule(name)] if name else list(catalog.rules().values())
    if as_json:
        print_json(
            [{key: value for key, value in rule._asdict().items() if key != "check"} for rule in chosen]
        )
    elif name:
        print_prose(f"{name}: {chosen[0].what}\n\n{chosen[0].why}")
        typer.echo(f"\nBad:\n{indent(chosen[0].bad, '    ')}\n\nGood:\n{indent(chosen[0].good, '    ')}")
    else:
        for rule in chosen:
            typer.echo(f"{rule.group:12}{rule.name:30}{rule.what}")
