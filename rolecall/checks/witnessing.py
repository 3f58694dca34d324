"""The search for a template's witnesses, which checks and diffs share."""

from rolecall.checks.probing import Probe, Prober
from rolecall.checks.selection import probes_for
from rolecall.conversation import Conversation
from rolecall.errors import RolecallError
from rolecall.render import isolation
from rolecall.witnesses.model import Search
from rolecall.witnesses.search import search

WITNESS = "witness"
# Between them they have every role, part and ending. The first three are always searched from.
_BASES = (
    "multi-turn",
    "multi-turn with a system prompt",
    "chat after a tool call",
    "single turn",
    "tools",
    "finished chat",
    "no generation prompt",
    "reasoning",
    "reasoning before a call",
    "parallel results",
    "nested arguments",
    "content parts",
    "documents",
)
_WITH_SETTINGS = ("system prompt", "tool result")


def searches(prober: Prober) -> dict[str, Search]:
    """By the name of the source. A template that cannot run has none."""
    if not (prober.searches or prober.fault):
        probes = probes_for(prober)
        prober.searches.update({name: _searched(prober, name, probes) for name in prober.template.sources})
    return prober.searches


def witness_probes(prober: Prober) -> list[Probe]:
    return [
        witness_probe(conversation, name if source == "default" else f"{name}, source {source}")
        for source, found in searches(prober).items()
        for name, conversation in found.witnesses
    ]


def witness_probe(conversation: Conversation, name: str = WITNESS) -> Probe:
    return Probe(name, conversation, ordinary=False)


def _searched(prober: Prober, name: str, probes: list[Probe]) -> Search:
    template = prober.template
    if prober.overruns:  # It would hang on the very first conversations.
        return Search(ran_out=True)
    own = [probe for probe in probes if not probe.conversation.chat_template]
    plain = {probe.base: probe for probe in own if not probe.setting}
    varied = [probe for probe in own if probe.setting and probe.base in _WITH_SETTINGS]
    chosen = name if len(template.sources) > 1 else None
    bases, others = (
        [probe.conversation.changed(chat_template=chosen) for probe in some]
        for some in ([*(plain.pop(base) for base in _BASES), *varied], plain.values())
    )
    tokens = frozenset(text for text, _ in template.vocabulary.added_texts.values())
    try:
        return isolation.run(search, template.sources[name], template.own_variables, tokens, bases, others)
    except RolecallError:  # Its process was killed, or the marks nest deeper than Python compiles.
        return Search(ran_out=True)
