"""The questions that a template asks while it renders, and the answers that it gets."""

import math
from collections.abc import Collection, Hashable
from typing import Literal, NamedTuple

Kind = Literal["contains", "starts", "ends", "equals", "key", "is", "order", "number", "slice", "branch"]
OF_TEXT = frozenset({"contains", "starts", "ends", "equals", "key"})
OF_FORM = frozenset({"is", "order"})
"""These are about text too, but have no needle that could be hidden from the template."""
OF_SIZE = frozenset({"number", "slice"})
CLOCK = "now"
ANYWHERE = ""
"""The path of text whose origin is unknown."""


class Question(NamedTuple):
    """`site` is a place in the source. `needle` is the text that is looked for, or which part is meant.

    A `branch` is any other condition. Nothing is known of how to turn it, but a new answer is progress.
    """

    site: int
    kind: Kind
    needle: str = ""


class Asked:
    """What one render made of a question, however often it was asked.

    `hits` and `misses` hold the text that was asked about, by its path. A question about numbers has the
    `low`est and `high`est distance from where its answer turns, and the `bound` that it was last held to.
    """

    __slots__ = ("answers", "bound", "high", "hits", "low", "misses")

    def __init__(self) -> None:
        self.answers: set[Hashable] = set()
        self.hits: dict[str, str] = {}
        self.misses: dict[str, str] = {}
        self.low, self.high, self.bound = math.inf, -math.inf, 0.0


class Forced(NamedTuple):
    """At these `sites`, a question gets this `answer` whatever the input. A needle is then never found."""

    question: Question
    sites: Collection[int]
    answer: Hashable = False


NOTHING_FORCED = Forced(Question(-1, "branch"), ())
