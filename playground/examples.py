"""Conversations to start from."""

from playground.chat import from_body
from playground.state import Chat, Message
from rolecall.probes import PROBES

OPENING = Chat(
    messages=[
        Message(role="user", content="Do you sell inner tubes for 700×28c?"),
        Message(role="assistant", content="Yes, with 48 mm and 60 mm valves."),
        Message(role="user", content="Which one fits a deep rim?"),
    ]
)


def examples() -> dict[str, Chat]:
    """The probes by name, without their fixed time: the playground has its own clock."""
    bodies = {name: probe.to_json() for name, probe in PROBES.items()}
    return {name: from_body({k: v for k, v in body.items() if k != "now"}) for name, body in bodies.items()}
