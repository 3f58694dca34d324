"""The parts of a comparison, in plain words."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from rolecall.checks.findings import SEVERITIES, Against, Finding
from rolecall.comparison import reply_fields
from rolecall.comparison.model import Comparison, FieldChange, Group, Tried, Unreached, Unturned, Verdict
from rolecall.io.wording import counted, listed
from rolecall.probes import NOW

VERDICTS: Mapping[Verdict, str] = {
    "same": "Same",
    "differs": "Differs",
    "no-difference-found": "No difference found",
}
UNREACHED = "No conversation fully ran these changed lines. Add a case that does."
UNTURNED = "No conversation could be made that answers these questions the other way."
RAN_OUT = "The search for witnesses ran out of its budget, so some questions were not tried."
_MOST_LISTED = 12
_MOST_ITEMS = 4
_TEXT_ENDS = 30
_USUAL = (("now", NOW.isoformat()), ("add_generation_prompt", False))


def of_verdict(comparison: Comparison) -> str:
    """The verdict and its grounds, which become the comparison's `summary`."""
    heading = VERDICTS[comparison.verdict]
    if comparison.verdict == "same":
        return f"{heading}: the sources are the same program, and no field differs."
    if changed := len(comparison.changed):
        verb = "changes" if changed == 1 else "change"
        distinct = counted(len(comparison.groups), "distinct difference")
        return (
            f"{heading}: {changed:,} of {comparison.conversations:,} conversations {verb}, with {distinct}."
        )
    if comparison.fields:
        names = ", ".join(field.name.lower() for field in comparison.fields)
        return f"{heading} in these fields: {names}. No ID changes in {of_tried(comparison.tried)}."
    untried = counted(len(comparison.unreached), "changed line was", "changed lines were")
    caveat = f"{untried} not tried" if comparison.unreached else "That is no proof"
    return f"{heading} in {of_tried(comparison.tried)}. {caveat}."


def of_nothing_rendered(verdict: Verdict) -> str:
    return f"{VERDICTS[verdict]}: neither template renders any conversation, so there are no IDs to compare."


def of_tried(tried: Tried) -> str:
    kinds = (
        (tried.probes, "probe", ""),
        (tried.agent_sized, "agent-sized probe", ""),
        (tried.witnesses, "witness", "witnesses"),
        (tried.cases, "case", ""),
    )
    *others, last = [counted(*kind) for kind in kinds if kind[0]] or ["no conversation"]
    return " and ".join(filter(None, (", ".join(others), last)))


def of_group(group: Group) -> str:
    parts = [f"{counted(len(group.probes), 'conversation')}, {group.where}"]
    if group.lines:
        source = "template" if group.source in (None, "default") else f"source {group.source},"
        parts.append(f"{source} line{'s' * (len(group.lines) > 1)} {_listed(list(map(str, group.lines)))}")
    position = "" if group.position is None else f", from token {group.position}"
    return " · ".join([*parts, f"e.g. “{group.example}”{position}"])


def of_example(conversation: Mapping[str, Any]) -> str:
    """A request body on one line, with long texts and lists cut short."""
    body = {key: value for key, value in conversation.items() if (key, value) not in _USUAL}
    return json.dumps(_abridged(body), ensure_ascii=False)


def _abridged(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _abridged(each) for key, each in value.items()}
    if isinstance(value, list) and len(value) > _MOST_ITEMS:
        return [_abridged(value[0]), f"… {len(value):,} in all …", _abridged(value[-1])]
    if isinstance(value, list):
        return list(map(_abridged, value))
    if isinstance(value, str) and len(value) > 3 * _TEXT_ENDS:
        return f"{value[:_TEXT_ENDS]}… {len(value):,} characters in all …{value[-_TEXT_ENDS:]}"
    return value


def of_field(field: FieldChange) -> list[str]:
    sides = (("-", field.removed), ("+", field.added))
    if field.name in reply_fields.TITLES:  # Their values hold commas.
        return [f"{sign} {value}" for sign, values in sides for value in values]
    return [f"{sign} {_listed(values)}" for sign, values in sides if values]


def of_unreached(each: Unreached) -> str:
    return f"{_place(each)}: {each.text}"


def of_unturned(each: Unturned) -> str:
    return f"{_place(each)}: {each.question}"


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


def _place(each: Unreached | Unturned) -> str:
    source = "" if each.source == "default" else f"source {each.source}, "
    return f"{'-' if each.side == 'before' else '+'} {source}line {each.line}"


def _listed(values: Sequence[str]) -> str:
    return listed(values, _MOST_LISTED)
