"""Comparing two templates by what the model will see."""

from collections.abc import Iterable, Iterator

from rolecall.checks.probing import Case, Probe, Prober
from rolecall.comparison import reply_fields, wording
from rolecall.comparison.conversations import run_both
from rolecall.comparison.examples import Smallest
from rolecall.comparison.fields import field_changes
from rolecall.comparison.grouping import groups_of
from rolecall.comparison.model import Comparison, FieldChange, Group, Tried, Unreached, Unturned, Verdict
from rolecall.comparison.pair import Pair
from rolecall.comparison.parsers import parser_warnings
from rolecall.comparison.questions import left_open
from rolecall.comparison.reach import unreached_lines
from rolecall.comparison.texts import Texts
from rolecall.comparison.verdicts import is_same, same_sources, verdict_of
from rolecall.conversation import Conversation
from rolecall.probes import NOW
from rolecall.template import Template
from rolecall.vocabulary import notes


def diff(a: Template, b: Template, cases: Iterable[Case] = (), rows: int | None = None) -> Comparison:
    """Run both templates on the probes and witnesses of both and on these cases, and group what differs.

    `rows` is the model's number of embeddings, which a larger vocabulary is held against.
    """
    return diff_with(Prober(a), Prober(b), cases, rows)


def diff_with(first: Prober, second: Prober, cases: Iterable[Case], rows: int | None) -> Comparison:
    """What these probers have run already, as for a check, is not run again."""
    a, b = first.template, second.template
    before, after = Prober(a, earlier=first), Prober(b, earlier=second)
    proved = same_sources(a, b)
    is_proved = is_same(a, b, proved)
    pairs, tried = run_both(before, after, cases, is_proved)
    changed = [pair for pair in pairs if pair.differs]
    groups = groups_of(before, after, changed, Smallest(Texts(before, after)))
    can_run = not (before.fault or after.fault)
    # A template that passes a limit would pass it again and again.
    may_derive = can_run and not (before.overruns or after.overruns)
    fields = field_changes(a, b, derives=may_derive and reply_fields.may_differ(a, b, proved))
    verdict = verdict_of(is_proved, has_difference=bool(changed or fields))
    unreached = unreached_lines(a, b, pairs, proved) if can_run else ()
    unturned, ran_out = left_open(before, after, proved, bool(changed)) if can_run else ((), False)
    is_blind = not is_proved and all(pair.before.error and pair.after.error for pair in pairs)
    found = Comparison(
        verdict=verdict,
        summary="",
        differs=verdict == "differs" or bool(unreached) or is_blind,
        conversations=len(pairs),
        tried=tried,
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
        unturned=unturned,
        ran_out=ran_out,
    )
    summary = wording.of_nothing_rendered(verdict) if is_blind else wording.of_verdict(found)
    return found.model_copy(update={"summary": summary})


def groups_for(a: Template, b: Template, conversation: Conversation) -> tuple[Group, ...]:
    """The distinct differences in one conversation."""
    before, after = Prober(a), Prober(b)
    probe = Probe("this conversation", conversation, ordinary=True).changed(now=conversation.now or NOW)
    pair = Pair(before.run(probe), after.run(probe))
    return groups_of(before, after, [pair] if pair.differs else [])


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
