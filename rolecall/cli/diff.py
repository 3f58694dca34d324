"""`rolecall diff`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import rolecall
from rolecall.checks import catalog, check_with
from rolecall.checks.findings import Against, Finding
from rolecall.checks.probing import Prober
from rolecall.cli.findings import print_findings, print_paragraph, print_prose, print_sides, section
from rolecall.cli.inputs import expanded, is_gguf, open_template, read_cases
from rolecall.cli.options import AsJson, Baseline, CaseFiles, Ignored, LoaderName
from rolecall.cli.remedies import NONE, Remedies, with_remedies
from rolecall.cli.terminal import echo, print_json
from rolecall.comparison import Comparison, diff_with, markdown, wording
from rolecall.formats import model_config
from rolecall.formats.gguf import difference


@with_remedies
def diff(
    a: Annotated[str, typer.Argument(help="The template before: a hub name, folder, bundle or GGUF.")],
    b: Annotated[
        str | None, typer.Argument(help="The template after. By default A, as the flags change it.")
    ] = None,
    template: Annotated[
        Path | None, typer.Option("--template", metavar="FILE", help="Use this Jinja file as B's source.")
    ] = None,
    loader: LoaderName = None,
    case: CaseFiles = None,
    ignore: Ignored = None,
    baseline: Baseline = None,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print a pull-request comment.")] = False,
    remedies: Remedies = NONE,
    as_json: AsJson = False,
) -> None:
    """Compare two templates by what the model will see. A difference gives the exit status 1.

    With a model as A and its GGUF as B, this shows what the conversion lost.
    --add-stop and its like change B.
    """
    is_edited = bool(template) or any(remedies)
    if not (b or is_edited):
        raise rolecall.RolecallError(
            f"Nothing to compare {a} with. Give a second source, or --template FILE."
        )
    if as_json and as_markdown:
        raise rolecall.RolecallError("Give either --json or --markdown.")
    ignored = [catalog.rule(name).name for name in ignore or ()]
    before, after = open_template(a, loader=loader), open_template(b or a, template, loader, remedies)
    cases = read_cases(case, before, after)
    first, second = Prober(before), Prober(after)
    report = check_with(second, cases, ignored)
    against = gate = report.against(check_with(first, cases, ignored))
    if baseline and baseline != a:
        gate = report.against(rolecall.check(open_template(baseline, loader=loader), cases, ignored))
    is_conversion = bool(b and is_gguf(b) and not (is_edited or is_gguf(a)))
    has_grown = not is_conversion and after.vocabulary.size > before.vocabulary.size
    comparison = diff_with(first, second, cases, model_config.embedding_rows_of(a) if has_grown else None)
    lost: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    if b and is_conversion:
        comparison, lost, notes = difference.explain(before, expanded(b), after, comparison)
    errors = [finding for finding in gate.new if finding.severity == "error"]
    verdict = wording.of_baseline(errors) if baseline else ""
    if as_json:
        print_json(_as_json(comparison, against, errors) | {"lost": lost, "notes": notes})
    elif as_markdown:
        warned = comparison.model_copy(update={"warnings": (*lost, *notes, *comparison.warnings)})
        echo(markdown.comment(warned, against, verdict))
    else:
        conversion = [*section("Lost in the conversion", lost), *(f"Note: {note}" for note in notes)]
        _print(comparison, against, verdict, conversion)
    raise typer.Exit(int(bool(errors) or (comparison.differs and not baseline)))


def _as_json(comparison: Comparison, against: Against, errors: list[Finding]) -> dict[str, Any]:
    findings = {
        part: [finding.model_dump(mode="json") for finding in found]
        for part, found in against._asdict().items()
    }
    return comparison.model_dump(mode="json") | {"findings": findings, "new_errors": [f.key for f in errors]}


def _print(comparison: Comparison, against: Against, verdict: str, conversion: list[str]) -> None:
    print_prose(comparison.summary)
    print_paragraph(conversion)
    for group in comparison.groups:
        print_paragraph([wording.of_group(group), f"  {wording.of_example(group.conversation)}"])
        print_sides(group)
    fields = (section(field.name, wording.of_field(field)) or [field.name] for field in comparison.fields)
    print_paragraph([line for lines in fields for line in lines])
    print_paragraph([f"Warning: {warning}" for warning in comparison.warnings])
    print_paragraph(section(wording.UNREACHED, list(map(wording.of_unreached, comparison.unreached))))
    print_paragraph(section(wording.UNTURNED, list(map(wording.of_unturned, comparison.unturned))))
    print_paragraph([wording.RAN_OUT] * comparison.ran_out)
    fixed = [f"  fixed: {wording.of_key(each)}" for each in against.fixed]
    print_paragraph([wording.of_checks(against), *fixed])
    if against.new:
        typer.echo()
        print_findings(against.new)
    if verdict:
        print_prose(verdict)
