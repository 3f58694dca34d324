"""Findings and their evidence, in a terminal or a pipe."""

import re
import shlex
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from rolecall.checks import check
from rolecall.checks.findings import Finding
from rolecall.checks.witnessing import WITNESS
from rolecall.cli.remedies import flags_of
from rolecall.cli.terminal import has_colour, shade_of
from rolecall.comparison import Group, wording
from rolecall.io.text import printable, visible
from rolecall.io.wording import counted
from rolecall.template import Template
from rolecall.tokens.excerpt import Excerpt

_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
_PIPE_WIDTH = 110


def print_findings(findings: Iterable[Finding], of: Template | None = None) -> None:
    """With the template that they are `of`, each fix is given as flags."""
    for finding in findings:
        severity = (finding.severity, _SEVERITY_STYLES[finding.severity])
        heading = Text.assemble(severity, " ", (finding.rule, "bold"), " ", (printable(finding.place), "dim"))
        console().print(heading, soft_wrap=True)
        print_prose(finding.message, 2)
        if finding.conversation and finding.probe == WITNESS:  # A probe can be looked up by its name.
            print_prose(wording.of_example(finding.conversation), 4)
        if finding.evidence:
            print_excerpt(finding.evidence)
        print_prose(finding.remedy, 2)
        if of and finding.fix:
            flags = shlex.join(flags_of(finding.fix.changes, of))
            console().print(Text.assemble("  Fix: ", (printable(flags), "cyan")), soft_wrap=True)
        console().print()


def errors_in(template: Template) -> list[Finding]:
    """Comparing the loaders and searching for witnesses are left to `check`, since they may take seconds."""
    return check(template, ignore=["loader-drift", "hidden-behaviour", "search-incomplete"]).errors


def warn_before_training(errors: list[Finding]) -> None:
    if errors:
        print_prose(f"\nThe template has {counted(len(errors), 'error')} to mend before you train:\n")
        print_findings(errors)
    if any(error.rule == "reply-end-not-a-stop" for error in errors):
        print_prose("`rolecall vocabulary --eos TOKEN` makes a token EOS, and a stop.")


def print_prose(text: str, indent: int = 0) -> None:
    """Text in which backticks quote. A pipe gets it on one line, so that it can be searched."""
    shown = Text(printable(text))
    shown.highlight_regex(re.compile("`[^`]*`"), "cyan")
    if has_colour():
        console().print(Padding(shown, (0, 0, 0, indent), expand=False))
    else:
        console().print(" " * indent + shown.plain, soft_wrap=True, markup=False)


def print_paragraph(lines: Sequence[str]) -> None:
    """After an empty line, if there are any. A line that wraps keeps its indent."""
    if lines:
        console().print()
    for line in lines:
        print_prose(line.lstrip(), len(line) - len(line.lstrip()))


def section(heading: str, items: Sequence[str], marker: str = "  ") -> list[str]:
    """The lines of a list under its heading. There are none without items."""
    return [heading, *(marker + item for item in items)] if items else []


def print_excerpt(excerpt: Excerpt, label: str = "") -> None:
    """The marked tokens stand between ⟦ and ⟧, and their IDs follow."""
    line = Text(f"  {label} " if label else "    ")
    line.append("… " * (excerpt.start > 0), "dim")
    marks = [False, *(token.marked for token in excerpt.tokens), False]
    for index, token in enumerate(excerpt.tokens):
        line.append("⟦" * (token.marked and not marks[index]), "bold red")
        text = visible(token.text) if token.marked or token.text.isspace() else token.text.replace("\n", "↵")
        line.append(printable(text), shade_of(token.kind, index))
        line.append("⟧" * (token.marked and not marks[index + 2]), "bold red")
    line.append(" …" * (excerpt.start + len(excerpt.tokens) < excerpt.total), "dim")
    ids = [str(token.id) for token in excerpt.tokens if token.marked]
    line.append(f"  {' '.join(ids[:12])}{' …' * (len(ids) > 12)}" if ids else "", "dim")
    console().print(line, soft_wrap=True)


def print_sides(group: Group) -> None:
    """A difference, before and after."""
    sides = (("-", group.before, group.before_error), ("+", group.after, group.after_error))
    for label, excerpt, error in sides:
        if excerpt:
            print_excerpt(excerpt, label)
        else:
            print_prose(f"{label} {error or '(nothing)'}", 2)
    for change in group.also:
        print_prose(f"Also, {change}.", 2)


def console() -> Console:
    return Console(highlight=False, emoji=False, width=None if has_colour() else _PIPE_WIDTH)
