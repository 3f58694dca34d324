"""What can be wrong with a dataset's row. It imports no numpy, so a command's help can list these."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Flag = Literal[
    "unreadable",
    "failed",
    "unsuited",
    "identical",
    "prompts-differ",
    "doubtful",
    "lost",
    "too-long",
    "neutralized",
    "untrained",
    "serving",
    "other-loader",
    "omitted",
    "inexact",
    "unread",
]

FLAGS: Mapping[Flag, str] = {
    "unreadable": "Cannot be read",
    "failed": "Fail to render",
    "unsuited": "Do not suit the training method",
    "identical": "Have identical answers",
    "prompts-differ": "Have answers to different prompts",
    "doubtful": "Have a field that was not read",
    "lost": "Lose content",
    "too-long": "Over the context limit",
    "neutralized": "Spell control tokens",
    "untrained": "Nothing to train on",
    "serving": "Differ from serving",
    "other-loader": "Get other IDs from the other loader",
    "omitted": "Lose details",
    "inexact": "May have changed arguments",
    "unread": "Have a column that was not read",
}

NEVER_WRITTEN: tuple[Flag, ...] = ("unreadable", "failed")
"""Such a row has no example."""

OF_PREFERENCES: tuple[Flag, ...] = ("unsuited", "identical", "prompts-differ")
"""Such a row has no example either, though it is well formed. Only data that judges answers has any."""

Keepable = Literal["doubtful", "lost"]
KEEPABLE: tuple[Keepable, ...] = ("doubtful", "lost")
"""Such a row would teach what the data does not mean, so it is left out unless a run keeps it."""


class Flagged(NamedTuple):
    """Something wrong with a row. A row has each flag once at most."""

    row: int
    flag: Flag
    detail: str
