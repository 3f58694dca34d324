"""One row of a dataset."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from rolecall import limits
from rolecall.conversation import Conversation
from rolecall.errors import ConversationError


class Row(NamedTuple):
    """`number` is its line in JSONL and CSV, and otherwise its place, from 1.

    `body` is an OpenAI request body, whatever shape the file has. It is None if `error` says why.
    """

    number: int
    body: dict[str, Any] | None
    error: str = ""
    notes: tuple[tuple[str, str], ...] = ()
    """What reading could not account for: a flag, `doubtful`, `inexact` or `unread`, and a sentence."""

    def conversation(
        self, now: datetime | None = None, variables: Mapping[str, Any] | None = None
    ) -> Conversation:
        """As on a server, a row that does not end with a reply asks for one. Its own variables win."""
        if self.body is None:
            raise ConversationError(self.error)
        messages = self.body.get("messages")
        last = messages[-1] if isinstance(messages, list) and messages else None
        asks = isinstance(last, dict) and last.get("role") != "assistant"
        body = {**self.body, "now": self.body.get("now") or now}
        if variables and isinstance(own := body.get("chat_template_kwargs") or {}, dict):
            body["chat_template_kwargs"] = {**variables, **own}
        return Conversation.as_written(body, asks)


class PlainRow(Row):
    """Only messages with a role and text, parsed within the limits. They need no second check or copy."""

    __slots__ = ()

    def conversation(
        self, now: datetime | None = None, variables: Mapping[str, Any] | None = None
    ) -> Conversation:
        if variables or self.body is None or len(messages := self.body["messages"]) > limits.MESSAGES.value:
            return super().conversation(now, variables)
        asks = messages[-1]["role"] != "assistant"
        return _EMPTY.changed(messages=messages, add_generation_prompt=asks, now=now)


_EMPTY = Conversation([])
