"""What is tried and said when a server's source is not proved to be the template's."""

from collections.abc import Iterator

from rolecall.checks.probing import Prober
from rolecall.checks.witnessing import searches
from rolecall.comparison import Comparison, agent_sized, wording
from rolecall.conversation import Conversation
from rolecall.io.wording import counted
from rolecall.servers import explaining, sources
from rolecall.servers.model import ServerDifference
from rolecall.servers.server import Server
from rolecall.template import Template
from rolecall.template.probing import text_of

MOST_WITNESSES = 20


def further_conversations(template: Template) -> dict[str, Conversation]:
    """Agent-sized probes, and what sets off the template's behaviours. No server's clock can be set."""
    witnesses = [
        behaviour.witness
        for found in searches(Prober(template)).values()
        for behaviour in (*found.hidden, *found.switches)
        if all(trigger.kind != "date" for trigger in behaviour.triggers)
    ]
    named = {f"witness {number}": each for number, each in enumerate(witnesses[:MOST_WITNESSES], 1)}
    named |= agent_sized.conversations()
    return {name: each for name, each in named.items() if text_of(template, each) is not None}


def source_difference(server: Server) -> ServerDifference | None:
    """For a server with another source. None if the two were compared, and every changed line was tried."""
    found = server.source_diff
    if found and not found.differs:
        return None
    where = sources.first_difference(server.sources, server.template) if server.sources else ""
    more = " ".join([server.connection.without_key(where), *(_effect(found) if found else ())])
    difference = explaining.difference(server, "source", (), more=more)
    if not (found and found.groups):
        return difference
    group = found.groups[0]
    shown = {"position": group.position, "expected": group.before, "found": group.after}
    return difference.model_copy(update=shown | {"conversations": (group.example,)})


def left_open(found: Comparison) -> Iterator[str]:
    yield f"Whether its source, which is another, always acts as this one does. {found.summary}"
    for each in found.unturned:
        whose = "this template" if each.side == "before" else "its source"
        yield f"Line {each.line} of {whose} asks {each.question}, and no conversation got another answer."
    if found.ran_out:
        yield wording.RAN_OUT


def _effect(found: Comparison) -> Iterator[str]:
    if found.groups:
        group = found.groups[0]
        yield f"Rendered here, the two differ on {wording.of_example(group.conversation)}."
        if group.before_error or group.after_error:
            whose = "This template" if group.before_error else "Its source"
            yield f"{whose} fails on that: {group.before_error or group.after_error}"
    elif found.unreached:
        yield f"No conversation fully ran {counted(len(found.unreached), 'changed line')}."
