"""Which conversations a template is run on."""

import dataclasses
from collections.abc import Iterable, Iterator

from rolecall.checks.agent_probes import AGENT_PROBES
from rolecall.checks.placed import is_in_repr, placed_in
from rolecall.checks.probing import Case, Outcome, Probe, Prober
from rolecall.checks.variables import settings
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
    plain = {name: built_in(name) for name in BUILT_IN}
    if _needs_parts(prober):
        plain = {name: _as_parts(probe) for name, probe in plain.items()}
    return [*plain.values(), *_varied(prober, plain), *_of_other_sources(prober, plain), *_of_cases(cases)]


def built_in(name: str) -> Probe:
    return Probe(name, BUILT_IN[name], name in ORDINARY, base=name)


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


def _varied(prober: Prober, plain: dict[str, Probe]) -> Iterator[Probe]:
    reads_images = any("image" in source for source in prober.template.sources.values())
    for setting in settings(prober.template):
        for probe in (plain[name] for name in _VARIED if name != "image" or reads_images):
            yield dataclasses.replace(
                probe.changed(variables={setting.name: setting.value}),
                name=f"{probe.name}, {setting}",
                setting=str(setting),
                is_guess=setting.is_guess,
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
