"""The conversations that both templates run on."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rolecall.checks import selection
from rolecall.checks.probing import Case, Probe, Prober
from rolecall.checks.witnessing import witness_probes
from rolecall.comparison import agent_sized
from rolecall.comparison.model import Tried
from rolecall.comparison.pair import Pair
from rolecall.comparison.texts import Texts
from rolecall.errors import LimitError


class Runs(NamedTuple):
    pairs: list[Pair]
    tried: Tried


def run_both(before: Prober, after: Prober, cases: Iterable[Case], is_proved: bool) -> Runs:
    """Templates that are proved the same need only what a check runs."""
    texts = Texts(before, after)
    of_after = selection.probes_for(after, cases)
    plain = _by_name([*selection.probes_for(before), *(probe for probe in of_after if not probe.case)])
    found = {
        "probes": list(map(texts.encoded, plain)),
        "cases": [texts.encoded(probe) for probe in of_after if probe.case],
    }
    if not (is_proved or before.fault or after.fault):
        together = _by_name(
            [*selection.with_combined_settings(before), *selection.with_combined_settings(after)]
        )
        found["probes"] += map(texts.compared, together)
        found["witnesses"] = list(map(texts.compared, _witnesses(before, after)))
        found["agent_sized"] = list(map(texts.compared, _agent_sized(before, after)))
    tried = Tried(**{kind: sum(map(_was_tried, pairs)) for kind, pairs in found.items()})
    return Runs([pair for pairs in found.values() for pair in pairs], tried)


def _by_name(probes: Iterable[Probe]) -> Iterable[Probe]:
    return {probe.name: probe for probe in probes}.values()


def _witnesses(before: Prober, after: Prober) -> Iterator[Probe]:
    """One name may stand for another conversation in each template."""
    new = witness_probes(after)
    names, known = {probe.name for probe in new}, {repr(probe.conversation) for probe in new}
    yield from new
    for probe in witness_probes(before):
        if repr(probe.conversation) not in known:
            yield dataclasses.replace(
                probe, name=probe.name + ", of the first template" * (probe.name in names)
            )


def _agent_sized(before: Prober, after: Prober) -> Iterable[Probe]:
    probes = [Probe(name, each, ordinary=False) for name, each in agent_sized.conversations().items()]
    return _by_name([*selection.fitted(before, probes), *selection.fitted(after, probes)])


def _was_tried(pair: Pair) -> bool:
    return not (isinstance(pair.before.error, LimitError) and isinstance(pair.after.error, LimitError))
