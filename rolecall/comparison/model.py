"""What a comparison of two templates holds."""

from typing import Any, Literal

from pydantic import BaseModel

from rolecall.tokens.excerpt import Excerpt
lazy from rolecall.comparison import notebook

Kind = Literal["text", "ids", "fails", "works"]
Verdict = Literal["same", "differs", "no-difference-found"]
Side = Literal["before", "after"]


class Group(BaseModel, frozen=True):
    """One distinct difference: other text, the same text as other IDs, or probes that now fail or work.

    `lines` are in the second template's `source`. `example` names one of the `probes`, and `conversation`
    is its request body, which a diff makes as small as it can. A side has either an excerpt or an error.
    `position` is the index of the first token that differs here, and `span` the characters, both in the
    second template's prompt. `also` describes each other kind of change that the same edit causes; in it,
    backticks quote exact text.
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

    side: Side
    source: str
    line: int
    text: str


class Unturned(BaseModel, frozen=True):
    """A question that a line asks of its input, and that no conversation answered the other way."""

    side: Side
    source: str
    line: int
    question: str


class Tried(BaseModel, frozen=True):
    """How many conversations of each kind both templates ran on."""

    probes: int = 0
    agent_sized: int = 0
    witnesses: int = 0
    cases: int = 0


class Comparison(BaseModel, frozen=True):
    """`changed` names those of the `conversations` whose IDs differ. In `warnings`, backticks quote text.

    The `verdict` is `same` only with a proof, and `differs` if IDs or fields do.
    `differs` is true for that verdict, and also if a changed line was not tried.
    `ran_out` says that the search for witnesses stopped at its budget.
    """

    verdict: Verdict
    summary: str
    differs: bool
    conversations: int
    tried: Tried
    changed: tuple[str, ...]
    groups: tuple[Group, ...]
    fields: tuple[FieldChange, ...]
    warnings: tuple[str, ...]
    unreached: tuple[Unreached, ...]
    unturned: tuple[Unturned, ...]
    ran_out: bool

    def _repr_html_(self) -> str:
        return notebook.of_comparison(self)
