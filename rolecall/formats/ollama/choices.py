"""Choosing what to write by the facts of a place in a conversation, and fitting a choice to examples."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from rolecall.formats.ollama.parts import Parts

AFTER = "after "
"""With the name of a step, the fact that it was the last to write."""
# The facts that a template is least likely to go by come first, and are the first to be ruled out.
FACTS = (
    "no thinking",
    "blank system",
    "system",
    "tools",
    "query",
    "last",
    "answering",
    "calls",
    AFTER,
    "replied",
)

Facts = frozenset[str]
Example = tuple[Facts, Parts | None]


@dataclass(frozen=True)
class If:
    fact: str
    then: Choice
    otherwise: Choice


Choice = If | Parts | None
"""None leaves a value out, with the text around it."""


def chosen(choice: Choice, facts: Facts) -> Parts | None:
    while isinstance(choice, If):
        choice = choice.then if choice.fact in facts else choice.otherwise
    return choice


def leaves(choice: Choice) -> list[Parts | None]:
    return [*leaves(choice.then), *leaves(choice.otherwise)] if isinstance(choice, If) else [choice]


def without_common_end(choice: Choice) -> tuple[Choice, Parts]:
    """The choice between what differs, and what all its outcomes end with."""
    ends = zip(*(reversed(parts or ()) for parts in leaves(choice)), strict=False)
    common = tuple(each[0] for each in takewhile(lambda each: len(set(each)) == 1, ends))[::-1]
    return _shortened(choice, len(common)), common


def _shortened(choice: Choice, count: int) -> Choice:
    if isinstance(choice, If):
        return If(choice.fact, _shortened(choice.then, count), _shortened(choice.otherwise, count))
    return choice and choice[: len(choice) - count]


def fitted(examples: Sequence[Example]) -> Choice:
    """A choice that explains the examples with few facts. Where none can, the commonest outcome wins."""
    misses = _misses(examples)
    for kind in FACTS:
        fewer = [(frozenset(f for f in facts if not f.startswith(kind)), parts) for facts, parts in examples]
        if _misses(fewer) == misses:
            examples = fewer
    return _split([(facts, found.most_common(1)[0][0]) for facts, found in _grouped(examples).items()])


def _grouped(examples: Sequence[Example]) -> dict[Facts, Counter[Parts | None]]:
    groups: dict[Facts, Counter[Parts | None]] = defaultdict(Counter)
    for facts, parts in examples:
        groups[facts][parts] += 1
    return groups


def _misses(examples: Sequence[Example]) -> int:
    return sum(found.total() - max(found.values()) for found in _grouped(examples).values())


def _split(examples: Sequence[Example]) -> Choice:
    if len({parts for _, parts in examples}) < 2:
        return examples[0][1] if examples else None
    sides = {
        fact: (
            [each for each in examples if fact in each[0]],
            [each for each in examples if fact not in each[0]],
        )
        for fact in sorted(frozenset().union(*(facts for facts, _ in examples)))
    }
    fact = min((fact for fact in sides if all(sides[fact])), key=lambda fact: _disorder(sides[fact]))
    return If(fact, *map(_split, sides[fact]))


def _disorder(sides: tuple[list[Example], list[Example]]) -> tuple[int, int]:
    return sum(len({parts for _, parts in side}) for side in sides), len(sides[0])
