"""The parts of a comparison, in plain words."""

from collections.abc import Sequence

from rolecall.checks.findings import SEVERITIES, Against, Finding
from rolecall.comparison.model import FieldChange, Group, Unreached
from rolecall.io.wording import counted, listed

UNREACHED = "No probe fully ran these changed lines. Add a case that does."
_MOST_LISTED = 12


def of_changes(changed: int, conversations: int, groups: Sequence[Group]) -> str:
    verb = "changes" if changed == 1 else "change"
    distinct = counted(len(groups), "distinct difference")
    return f"{changed:,} of {conversations:,} conversations {verb}, with {distinct}."


def of_no_change(
    conversations: int, is_edited: bool, fields: Sequence[FieldChange], unreached: Sequence[Unreached]
) -> str:
    """Only a source whose changed lines all ran is called a refactoring."""
    if not (is_edited or fields):
        return "The two templates are the same."
    caveats = [f"no probe fully ran {counted(len(unreached), 'changed line')}"] * bool(unreached)
    caveats += [f"these fields differ: {', '.join(field.name.lower() for field in fields)}"] * bool(fields)
    if caveats:
        return f"None of {conversations:,} conversations changes, but {', and '.join(caveats)}."
    return f"A refactoring: no ID changes in {conversations:,} conversations, which reach every changed line."


def of_group(group: Group) -> str:
    parts = [f"{counted(len(group.probes), 'conversation')}, {group.where}"]
    if group.lines:
        source = "template" if group.source in (None, "default") else f"source {group.source},"
        parts.append(f"{source} line{'s' * (len(group.lines) > 1)} {_listed(list(map(str, group.lines)))}")
    position = "" if group.position is None else f", from token {group.position}"
    return " · ".join([*parts, f"e.g. “{group.example}”{position}"])


def of_field(field: FieldChange) -> list[str]:
    return [
        f"{sign} {_listed(values)}" for sign, values in (("-", field.removed), ("+", field.added)) if values
    ]


def of_unreached(each: Unreached) -> str:
    source = "" if each.source == "default" else f"source {each.source}, "
    return f"{'-' if each.side == 'before' else '+'} {source}line {each.line}: {each.text}"


def of_checks(against: Against) -> str:
    errors, warnings, notes = (sum(each.severity == name for each in against.new) for name in SEVERITIES)
    parts = [counted(errors, "new error"), counted(warnings, "new warning")]
    parts += [f"{notes} new for information"] * bool(notes)
    return f"Checks: {', '.join(parts)}, {len(against.fixed)} fixed, {len(against.unchanged)} unchanged."


def of_baseline(errors: Sequence[Finding]) -> str:
    if not errors:
        return "No error is new against the baseline."
    return f"New errors against the baseline: {_listed(list(map(of_key, errors)))}."


def of_key(finding: Finding) -> str:
    return f"{finding.rule} ({finding.subject})"


def _listed(values: Sequence[str]) -> str:
    return listed(values, _MOST_LISTED)
