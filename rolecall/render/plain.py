"""Rendering without origins, which is several times faster.

It runs the same compiled code as a traced render, on input that is not marked. Only the template's strings
that could be part of a control token are marked. A plain string is never trusted, so this can miss that
the template wrote a token, and can never take input for the template's text.
"""

import string
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from rolecall import limits
from rolecall.conversation import Conversation
from rolecall.io.text import lone_surrogate
from rolecall.origin import OWN
from rolecall.render import engine, inputs, render_limits
from rolecall.render.sandbox import Program
from rolecall.render.spans import Traced, spans_of

_MOST_BYTES = 4  # of one character
GAP = "\ud800"
"""Stands for text that the template did not write. No token and no prompt can hold it."""


class PlainRenderer:
    """For one source with its trusted variables and declared roles. `tokens` spells the control tokens."""

    def __init__(
        self, source: str, trusted: Mapping[str, Any], roles: Collection[str], tokens: frozenset[str]
    ) -> None:
        self._program, self._mark = _program(source, tokens), _marker(source, tokens)
        self._roles = {role: marked for role in roles if (marked := self._mark(role)) is not role}
        self._trusted = {name: inputs.trusted_value(value, self._mark) for name, value in trusted.items()}

    def text(self, conversation: Conversation) -> str | None:
        """The prompt alone, or None if this takes a traced render, which names a lone surrogate's line."""
        found = self.render(conversation, conversation.now)
        return found[0] if found and (found[0].isascii() or not lone_surrogate(found[0])) else None

    def render(self, conversation: Conversation, now: datetime | None) -> tuple[str, list[str]] | None:
        """The prompt and the pieces that it was joined from, or None if this takes a traced render.

        The caller must refuse a prompt with a lone surrogate, which costs a pass that it may make anyway.
        """
        if not (self._program.is_repeatable and conversation.messages) or conversation.continue_final_message:
            return None
        messages = inputs.prepared_messages(conversation.messages)
        if roles := self._roles:
            for message in messages:
                if type(role := message.get("role")) is str and role in roles:
                    message["role"] = roles[role]
        variables = {
            **self._trusted,
            **conversation.variables,
            "messages": messages,
            "tools": conversation.tools,
            "documents": conversation.documents,
            "add_generation_prompt": conversation.add_generation_prompt,
        }
        size = render_limits.begin(now).size
        pieces = engine.explaining(conversation, self._program.pieces, variables)
        text = "".join(pieces)
        if _MOST_BYTES * len(text) > size and len(text.encode(errors="replace")) > size:
            raise limits.OUTPUT.error()
        return text, pieces


def own_text(pieces: Sequence[str]) -> str:
    """What the template is known to have written, with a `GAP` for each run of other text."""
    parts = [GAP if type(each) is str else getattr(each, "_own", None) or _own(each) for each in pieces]
    return "".join(parts)


def _own(piece: str) -> str:
    text, start, parts = str.__str__(piece), 0, []
    for length, origin in spans_of(piece):
        parts.append(text[start : start + length] if origin is OWN else GAP)
        start += length
    return "".join(parts)


@lru_cache(maxsize=64)
def _program(source: str, tokens: frozenset[str]) -> Program:
    return engine.program_of(source).with_constants(_marker(source, tokens))


@lru_cache(maxsize=64)
def _marker(source: str, tokens: frozenset[str]) -> inputs.Mark:
    edges = {edge for token in tokens for edge in (token[0], token[-1])}
    # A token may be put together, as from a role: one that the source does not spell, or any from its name.
    spelled = GAP.join(token for token in tokens if token not in source)
    names = {token.strip(string.punctuation + "｜") for token in tokens}

    def mark(text: str) -> str:
        if not text or (edges.isdisjoint(text) and text not in spelled and text not in names):
            return text
        marked = Traced(text)
        marked._spans, marked._own = ((len(text), OWN),), text
        return marked

    return mark
