"""Which conversations a template is run on."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

from rolecall.checks.agent_probes import AGENT_PROBES
from rolecall.checks.conditions import combined_settings
from rolecall.checks.placed import is_in_repr, placed_in
from rolecall.checks.probing import Case, Outcome, Probe, Prober
from rolecall.checks.variables import Setting, settings
from rolecall.probes import NOW, ORDINARY, PROBES, in_parts
from rolecall.render.sources import only_by_name

BUILT_IN = {**PROBES, **AGENT_PROBES}

# These are run again with each value of each variable.
_VARIED = (
    "single turn",
    "system prompt",
    "ends with a reply",
    "multi-turn",
    "reasoning",
    "reasoning in history",
    "tool call",
    "tool result",
    "image",
)


def probes_for(prober: Prober, cases: Iterable[Case] = ()) -> list[Probe]:
    """The built-in probes, their variations for this template, and then the cases. No two share a name."""
    plain = _plain(prober)
    varied = _varied(prober, plain, [(setting,) for setting in settings(prober.template)])
    return [*plain.values(), *varied, *_of_other_sources(prober, plain), *_of_cases(cases)]


def with_combined_settings(prober: Prober) -> list[Probe]:
    """More variations, for a diff. In a check they would repeat each finding of a single setting."""
    combined = combined_settings(prober.template)
    return list(_varied(prober, _plain(prober), combined)) if combined else []


def fitted(prober: Prober, probes: Iterable[Probe]) -> list[Probe]:
    """With lists of parts in place of strings, if the template reads only those."""
    return list(map(_as_parts, probes) if _needs_parts(prober) else probes)


def built_in(name: str) -> Probe:
    return Probe(name, BUILT_IN[name], name in ORDINARY, base=name)


def _plain(prober: Prober) -> dict[str, Probe]:
    return {probe.base: probe for probe in fitted(prober, map(built_in, BUILT_IN))}


def _needs_parts(prober: Prober) -> bool:
    """Some vision models' templates read only lists of parts, and servers convert strings for them.

    Unlike `render.parts.roles_in_parts`, this keeps to the prober's time, and a part's repr does not count.
    """
    single = built_in("single turn")
    return not _is_whole(prober.run(single)) and _is_whole(prober.run(_as_parts(single)))


def _is_whole(outcome: Outcome) -> bool:
    return all(placed.spans and not is_in_repr(outcome, placed) for placed in placed_in(outcome))


def _as_parts(probe: Probe) -> Probe:
    messages = [in_parts(message) for message in probe.conversation.messages]
    if messages == probe.conversation.messages:
        return probe
    return dataclasses.replace(
        probe.changed(messages=messages), name=f"{probe.name}, as parts", as_parts=True
    )


def _varied(prober: Prober, plain: dict[str, Probe], ways: Iterable[Sequence[Setting]]) -> Iterator[Probe]:
    reads_images = any("image" in source for source in prober.template.sources.values())
    for together in ways:
        setting = ", ".join(map(str, together))
        for probe in (plain[name] for name in _VARIED if name != "image" or reads_images):
            yield dataclasses.replace(
                probe.changed(variables={each.name: each.value for each in together}),
                name=f"{probe.name}, {setting}",
                setting=setting,
                is_guess=any(each.is_guess for each in together),
            )


def _of_other_sources(prober: Prober, plain: dict[str, Probe]) -> Iterator[Probe]:
    """`default` and `tool_use` are picked by the conversation, and the others only by name."""
    for name in only_by_name(prober.template.sources):
        for probe in map(plain.__getitem__, (*_VARIED, "documents")):
            named = probe.changed(chat_template=name)
            yield dataclasses.replace(named, name=f"{probe.name}, source {name}", setting=f"source {name}")


def _of_cases(cases: Iterable[Case]) -> Iterator[Probe]:
    for case in cases:
        probe = Probe(f"case {case.name}", case.conversation, ordinary=True, case=case)
        yield probe if case.conversation.now else probe.changed(now=NOW)
