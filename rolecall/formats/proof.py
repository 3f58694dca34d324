"""What every export's proof needs: running probes on a template, and wording what differs."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from rolecall.conversation import Conversation
from rolecall.errors import LimitError, RolecallError
from rolecall.io.text import visible
from rolecall.probes import NOW, PROBES
from rolecall.template import Template
from rolecall.tokens.encoding import Encoding

PromptOf = Callable[[Conversation], object]
"""Gives a conversation's prompt as text or as IDs, or None if it is refused."""

# A template reads the clock if one of these probes differs at a later time.
_DATED = ("single turn", "system prompt", "tools")
_LATER = NOW + timedelta(days=400, hours=1, minutes=1, seconds=1)


class Proof(NamedTuple):
    """`matched` names the probes for which the server gives the template's IDs."""

    matched: Sequence[str]
    losses: Sequence[str]
    notes: Sequence[str] = ()


def encoding_of(template: Template, conversation: Conversation, protect: bool = False) -> Encoding | None:
    """None if the template refuses it, or fails. Without `protect`, it is encoded as a server would."""
    try:
        return template.encode_conversation(conversation, protect, offsets=protect)
    except LimitError:
        raise
    except RolecallError:
        return None


def ids_of(template: Template, conversation: Conversation) -> list[int] | None:
    """As a server encodes. None if the template refuses, or can only print content parts as Python does."""
    encoding = encoding_of(template, conversation)
    if encoding is None or ("[{'type': " in encoding.text and has_parts(conversation)):
        return None
    return encoding.ids


def has_parts(conversation: Conversation) -> bool:
    return any(isinstance(message["content"], list) for message in conversation.messages)


def clock_losses(prompt_of: PromptOf) -> Iterator[str]:
    """For an export that is found by rendering, and so holds a fixed date."""
    dated = (PROBES[name] for name in _DATED)
    if any(prompt_of(probe) != prompt_of(dataclasses.replace(probe, now=_LATER)) for probe in dated):
        yield f"The clock: the template reads it, and the export writes what it would on {NOW:%Y-%m-%d}."


def named(names: list[str]) -> str:
    return f"probe “{names[0]}”" + (f" and {len(names) - 1} more" if names[1:] else "")


def shown(text: str, most: int = 60) -> str:
    return f"`{visible(text[:most])}`{'…' * (len(text) > most)}" if text else "nothing"
