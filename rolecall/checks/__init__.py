"""Checking a template as a whole: its source, tokenizer and stops, run together on probes."""

import gc
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from rolecall.checks import catalog
from rolecall.checks.capabilities import capabilities
from rolecall.checks.findings import SEVERITIES, Finding, Found, Report
from rolecall.checks.probing import Case, Prober
from rolecall.checks.switches import switches
from rolecall.checks.trial import Trial
from rolecall.template import Template


@contextmanager
def _without_collections() -> Iterator[None]:
    """Pauses garbage collection, which would take a tenth of a check's time and free none of its tokens."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def check(template: Template, cases: Iterable[Case] = (), ignore: Collection[str] = ()) -> Report:
    """Run every rule but those named in `ignore`, on the probes and on these cases."""
    return check_with(Prober(template), cases, ignore)


@_without_collections()
def check_with(prober: Prober, cases: Iterable[Case], ignore: Collection[str]) -> Report:
    """The prober keeps its outcomes, for a comparison to use."""
    for name in ignore:
        catalog.rule(name)
    trial = Trial(prober, cases)
    found = [
        (name, each)
        for name, rule in catalog.rules().items()
        if name not in ignore
        for each in rule.check(trial)
    ]
    findings = tuple(each.finding(name) for name, each in _once(found))
    return Report(
        findings=findings,
        capabilities=capabilities(trial),
        conversations=len(trial.outcomes),
        switches=switches(trial),
    )


def _once(found: list[tuple[str, Found]]) -> Iterator[tuple[str, Found]]:
    """The gravest first. Of those with one key, one cause or the same tokens at fault, only one is kept."""
    seen: set[object] = set()
    earlier: list[Found] = []
    keys = "\n".join(f"{name} {each.subject}" for name, each in found if each.severity != "info")
    for name, each in sorted(found, key=_precedence):
        if each.explained_by and re.search(each.explained_by, keys, re.MULTILINE):
            continue
        names = {(name, each.subject), each.cause} - {None}
        if seen.isdisjoint(names) and not (each.is_effect and any(each.overlaps(other) for other in earlier)):
            yield name, each
        seen |= names
        if each.cause is not None:
            earlier.append(each)


def _precedence(named: tuple[str, Found]) -> tuple[int, bool, bool]:
    """By severity. Then a probe's finding comes before a case's, and a cause before its effect."""
    found = named[1]
    return SEVERITIES.index(found.severity), bool(found.outcome and found.outcome.probe.case), found.is_effect


__all__ = ["Case", "Finding", "Report", "check"]
