"""Comparing two templates by what the model will see."""

from collections.abc import Iterable

from rolecall.checks.probing import Case, Outcome, Probe, Prober
from rolecall.checks.selection import probes_for
from rolecall.comparison.fields import field_changes
from rolecall.comparison.grouping import groups_of
from rolecall.comparison.model import Comparison, FieldChange, Group, Unreached
from rolecall.comparison.pair import Pair
from rolecall.conversation import Conversation
from rolecall.probes import NOW
from rolecall.template import Template


def diff(a: Template, b: Template, cases: Iterable[Case] = ()) -> Comparison:
    """Run both templates on the probes of both and on these cases, and group what differs."""
    before, after = Prober(a), Prober(b)
    cases = list(cases)
    probes = {probe.name: probe for prober in (before, after) for probe in probes_for(prober, cases)}
    changed = [pair for p in probes.values() if (pair := Pair(before.run(p), after.run(p))).differs]
    fields = field_changes(a, b)
    return Comparison(
        summary=f"{len(changed)} of {len(probes)} conversations change.",
        differs=bool(changed or fields),
        conversations=len(probes),
        changed=tuple(pair.name for pair in changed),
        groups=groups_of(before, after, changed),
        fields=fields,
        warnings=(),
        unreached=(),
    )


def groups_for(a: Template, b: Template, conversation: Conversation) -> tuple[Group, ...]:
    """The distinct differences in one conversation."""
    before, after = Prober(a), Prober(b)
    probe = Probe("this conversation", conversation, ordinary=True).changed(now=conversation.now or NOW)
    pair = Pair(before.run(probe), after.run(probe))
    return groups_of(before, after, [pair] if pair.differs else [])


__all__ = ["Comparison", "FieldChange", "Group", "Unreached", "diff", "groups_for"]
