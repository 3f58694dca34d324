"""Comparing two templates by what the model will see."""

from collections.abc import Iterable, Iterator

from rolecall.checks.probing import Case, Probe, Prober
from rolecall.checks.selection import probes_for
from rolecall.comparison import wording
from rolecall.comparison.fields import field_changes
from rolecall.comparison.grouping import groups_of
from rolecall.comparison.model import Comparison, FieldChange, Group, Unreached
from rolecall.comparison.pair import Pair
from rolecall.comparison.parsers import parser_warnings
from rolecall.comparison.reach import unreached_lines
from rolecall.conversation import Conversation
from rolecall.probes import NOW
from rolecall.template import Template
from rolecall.vocabulary import notes


def diff(a: Template, b: Template, cases: Iterable[Case] = (), rows: int | None = None) -> Comparison:
    """Run both templates on the probes of both and on these cases, and group what differs.

    `rows` is the model's number of embeddings, which a larger vocabulary is held against.
    """
    return diff_with(Prober(a), Prober(b), cases, rows)


def diff_with(first: Prober, second: Prober, cases: Iterable[Case], rows: int | None) -> Comparison:
    """What these probers have run already, as for a check, is not run again."""
    a, b = first.template, second.template
    before, after = Prober(a, earlier=first), Prober(b, earlier=second)
    pairs = [Pair(before.run(probe), after.run(probe)) for probe in _probes_of_both(before, after, cases)]
    changed = [pair for pair in pairs if pair.differs]
    groups, fields = groups_of(before, after, changed), field_changes(a, b)
    unreached = () if before.fault or after.fault else unreached_lines(a, b, pairs)
    is_edited, is_blind = a.sources != b.sources, all(pair.after.error for pair in pairs)
    if changed:
        sentence = wording.of_changes(len(changed), len(pairs), groups)
    elif is_blind:
        sentence = "Neither template renders any conversation, so there are no IDs to compare."
    else:
        sentence = wording.of_no_change(len(pairs), is_edited, fields, unreached)
    return Comparison(
        summary=sentence,
        differs=bool(changed or fields or unreached or (is_blind and is_edited)),
        conversations=len(pairs),
        changed=tuple(pair.name for pair in changed),
        groups=groups,
        fields=fields,
        warnings=(
            *_warnings(before, "first"),
            *_warnings(after, "second"),
            *parser_warnings(before, after, changed),
            *notes(a, b, rows),
        ),
        unreached=unreached,
    )


def groups_for(a: Template, b: Template, conversation: Conversation) -> tuple[Group, ...]:
    """The distinct differences in one conversation."""
    before, after = Prober(a), Prober(b)
    probe = Probe("this conversation", conversation, ordinary=True).changed(now=conversation.now or NOW)
    pair = Pair(before.run(probe), after.run(probe))
    return groups_of(before, after, [pair] if pair.differs else [])


def _probes_of_both(before: Prober, after: Prober, cases: Iterable[Case]) -> list[Probe]:
    built_in = {probe.name: probe for probe in probes_for(before)}
    of_after = probes_for(after, cases)
    built_in |= {probe.name: probe for probe in of_after if not probe.case}
    return [*built_in.values(), *(probe for probe in of_after if probe.case)]


def _warnings(prober: Prober, name: str) -> Iterator[str]:
    if prober.fault:
        yield f"The {name} template cannot run. {prober.fault}"
    elif prober.overruns:
        first = prober.overruns[0]
        yield f"The {name} template passes a limit on “{first.probe.name}”. {first.error}"


__all__ = ["Comparison", "FieldChange", "Group", "Unreached", "diff", "groups_for"]
