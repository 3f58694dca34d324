"""What a comparison of two templates holds."""

from typing import Any, Literal

from pydantic import BaseModel

from rolecall.tokens.excerpt import Excerpt

Kind = Literal["text", "ids", "fails", "works"]


class Group(BaseModel, frozen=True):
    """One distinct difference: other text, the same text as other IDs, or probes that now fail or work.

    `lines` are in the second template's `source`. `example` names one of the `probes`, and `conversation`
    is its request body. A side has either an excerpt or an error. `position` is the index of the first token
    that differs here, and `span` the characters, both in the second template's prompt. `also` describes
    what else the same edit changes outside the excerpts; in it, backticks quote exact text.
    """

    kind: Kind
    probes: tuple[str, ...]
    where: str
    lines: tuple[int, ...] = ()
    source: str | None = None
    example: str
    conversation: dict[str, Any]
    before: Excerpt | None = None
    after: Excerpt | None = None
    before_error: str | None = None
    after_error: str | None = None
    position: int | None = None
    span: tuple[int, int] | None = None
    also: tuple[str, ...] = ()


class FieldChange(BaseModel, frozen=True):
    """The values of a field that only one template has, as plain text with whitespace made visible."""

    name: str
    removed: tuple[str, ...]
    added: tuple[str, ...]


class Unreached(BaseModel, frozen=True):
    """A changed line, of the first template or the second, with a part that no probe ran."""

    side: Literal["before", "after"]
    source: str
    line: int
    text: str


class Comparison(BaseModel, frozen=True):
    """`changed` names those of the `conversations` whose IDs differ. In `warnings`, backticks quote text.

    `differs` is false only if the two are known to be alike: in IDs, in fields, and in every changed line.
    """

    summary: str
    differs: bool
    conversations: int
    changed: tuple[str, ...]
    groups: tuple[Group, ...]
    fields: tuple[FieldChange, ...]
    warnings: tuple[str, ...]
    unreached: tuple[Unreached, ...]
