"""One conversation on several templates, aligned by message."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils.safestring import SafeString

from playground.outline import TEMPLATE, shares_of
from playground.prompts import Prompt
from playground.token_view import excerpt
from rolecall.conversation import Conversation

MOST_ROWS = 400
_SHOWN_TOKENS, _ALL_SHOWN_TOKENS = 300, 5000
_START, _TOOLS, _DOCUMENTS, _END = "Start", "Tools", "Documents", "End"


class Cell(NamedTuple):
    size: int
    html: SafeString
    hidden: int
    has_prompt: bool


class Row(NamedTuple):
    key: str
    title: str
    cells: list[Cell]
    is_input: bool


@dataclass
class Column:
    """`rows` has the ranges of tokens under each row's title."""

    title: str
    prompt: Prompt | None = None
    error: str = ""
    rows: defaultdict[str, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        """Template text next to tools or documents goes with those, and else with the next message."""
        shares = shares_of(self.prompt) if self.prompt else []
        for index, (owner, first, end) in enumerate(shares):
            if owner == TEMPLATE and 0 < index < len(shares) - 1:
                before, after = shares[index - 1].owner, shares[index + 1].owner
                owner = after if before.startswith("messages") else before
            title = {"t": _TOOLS, "d": _DOCUMENTS}.get(owner[0], owner)
            self.rows[(_END if index else _START) if owner == TEMPLATE else title].append((first, end))

    @property
    def size(self) -> int:
        return len(self.prompt.encoding.ids) if self.prompt else 0

    def cell(self, row: str, most: int) -> Cell:
        ranges, html, left = self.rows.get(row, []), "", most
        for first, end in ranges:
            if self.prompt and left > 0:
                html += excerpt(self.prompt.encoding, self.prompt.template, first, min(end, first + left))
            left -= end - first
        return Cell(most - left, SafeString(html), max(-left, 0), bool(self.prompt))


def rows_of(columns: list[Column], conversation: Conversation, opened: str) -> list[Row]:
    """A long conversation shows fewer tokens of each message, but for the row that is `opened`."""
    messages = {
        f"messages[{n}]": f"Message {n + 1} · {each.get('role')}"
        for n, each in enumerate(conversation.messages)
    }
    own = {_START: _START, _TOOLS: _TOOLS, _DOCUMENTS: _DOCUMENTS} | messages | {_END: _END}
    given = {*messages, *[_TOOLS] * bool(conversation.tools), *[_DOCUMENTS] * bool(conversation.documents)}
    keys = [key for key in own if key in given or any(key in column.rows for column in columns)][:MOST_ROWS]
    most = min(_SHOWN_TOKENS, _ALL_SHOWN_TOKENS // max(len(keys), 1))
    sizes = {key: _ALL_SHOWN_TOKENS if key == opened else most for key in keys}
    return [
        Row(key, own[key], [each.cell(key, sizes[key]) for each in columns], key in given) for key in keys
    ]
