"""Comparing two templates by what the model will see."""

from collections.abc import Iterable, Iterator

from rolecall.checks.probing import Case, Probe, Prober
from rolecall.checks.selection import probes_for
from rolecall.comparison import wording
from rolecall.comparison.fields import field_changes
from rolecall.comparison.grouping import groups_of
from rolecall.comparison.model import Comparison, FieldChange, Group, Tried, Unreached, Unturned, Verdict
from rolecall.comparison.pair import Pair
from rolecall.comparison.parsers import parser_warnings
from rolecall.comparison.reach import unreached_lines
from rolecall.comparison.verdicts import is_same, verdict_of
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
    is_proved = is_same(a, b)
    probes = _probes_of_both(before, after, cases)
    pairs = [Pair(before.run(probe), after.run(probe)) for probe in probes]
    changed = [pair for pair in pairs if pair.differs]
    groups, fields = groups_of(before, after, changed), field_changes(a, b)
    verdict = verdict_of(is_proved, has_difference=bool(changed or fields))
    unreached = () if is_proved or before.fault or after.fault else unreached_lines(a, b, pairs)
    is_blind = not (is_proved or any(pair.before.encoding or pair.after.encoding for pair in pairs))
    own = sum(probe.case is not None for probe in probes)
    found = Comparison(
        verdict=verdict,
        summary="",
        differs=verdict == "differs" or bool(unreached) or is_blind,
        conversations=len(pairs),
        tried=Tried(probes=len(probes) - own, cases=own),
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
        unturned=(),
        ran_out=False,
    )
    summary = wording.of_nothing_rendered(verdict) if is_blind else wording.of_verdict(found)
    return found.model_copy(update={"summary": summary})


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


__all__ = [
    "Comparison",
    "FieldChange",
    "Group",
    "Tried",
    "Unreached",
    "Unturned",
    "Verdict",
    "diff",
    "groups_for",
]
