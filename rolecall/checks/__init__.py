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
    """The gravest first. Of those with one key, one cause or the same tokens at fault, only one is kept."""
    seen: set[object] = set()
    earlier: list[Found] = []
    for name, each in sorted(found, key=lambda pair: (SEVERITIES.index(pair[1].severity), pair[1].is_effect)):
        names = {(name, each.subject), each.cause} - {None}
        if seen.isdisjoint(names) and not (each.is_effect and any(each.overlaps(other) for other in earlier)):
            yield name, each
        seen |= names
        if each.cause is not None:
            earlier.append(each)


__all__ = ["Case", "Finding", "Report", "check"]
