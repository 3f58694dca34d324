"""Checking a template as a whole: its source, tokenizer and stops, run together on probes."""

from collections.abc import Collection, Iterable, Iterator

from rolecall.checks import catalog
from rolecall.checks.capabilities import capabilities
from rolecall.checks.findings import SEVERITIES, Finding, Found, Report
from rolecall.checks.probing import Case
from rolecall.checks.trial import Trial
from rolecall.template import Template


def check(template: Template, cases: Iterable[Case] = (), ignore: Collection[str] = ()) -> Report:
    """Run every rule but those named in `ignore`, on the probes and on these cases."""
    for name in ignore:
        catalog.rule(name)
    trial = Trial(template, cases)
    found = [
        (name, each)
        for name, rule in catalog.rules().items()
        if name not in ignore
        for each in rule.check(trial)
    ]
    findings = tuple(each.finding(name) for name, each in _once(found))
    return Report(findings=findings, capabilities=capabilities(trial), conversations=len(trial.outcomes))


def _once(found: list[tuple[str, Found]]) -> Iterator[tuple[str, Found]]:
    """The gravest first, and of those with one key or one cause, only the one that says most."""
    seen: set[object] = set()
    for name, each in sorted(found, key=lambda pair: (SEVERITIES.index(pair[1].severity), pair[1].is_effect)):
        names = {(name, each.subject), each.cause} - {None}
        if seen.isdisjoint(names):
            yield name, each
        seen |= names


__all__ = ["Case", "Finding", "Report", "check"]
