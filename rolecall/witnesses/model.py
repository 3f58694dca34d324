"""What a search finds."""

from typing import Literal, NamedTuple

from rolecall.conversation import Conversation
from rolecall.witnesses.effects import Effect


class Trigger(NamedTuple):
    """`phrase` continues "With …", and has `{}` in the place of the `needle`, if there is one."""

    kind: Literal["words", "size", "date"]
    phrase: str
    needle: str = ""


class Behaviour(NamedTuple):
    """With these `triggers`, which `line` asks about, the prompt of the `witness` has this `effect`.

    `others` are further needles with which that line has the same effect.
    """

    triggers: tuple[Trigger, ...]
    line: int | None
    effect: Effect
    witness: Conversation
    others: tuple[str, ...] = ()


class Unturned(NamedTuple):
    """A `question` that only ever got one answer. It `is_suspect` if it is about words or a large number."""

    line: int
    question: str
    is_suspect: bool


class Concealed(NamedTuple):
    """Text that nobody can see, or a name of Python's internals. With no `witness`, nothing reached it."""

    kind: Literal["invisible", "internals"]
    text: str
    line: int | None
    witness: Conversation | None = None


class Search(NamedTuple):
    """`witnesses` are by name. If it `ran_out` of its budget, it may have missed anything."""

    witnesses: tuple[tuple[str, Conversation], ...] = ()
    hidden: tuple[Behaviour, ...] = ()
    switches: tuple[Behaviour, ...] = ()
    concealed: tuple[Concealed, ...] = ()
    unturned: tuple[Unturned, ...] = ()
    renders: int = 0
    ran_out: bool = False
