"""Three-way merges of plain values, and the record of those that conflict."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from rolecall.merging.markers import Names

_NOT_SET = "not set"


class Conflict(NamedTuple):
    field: str
    description: str
    key: str = ""
    """Which source, variable or token of the field."""
    values: tuple[str, str] | None = None
    """Our value and theirs, for reading, where `merge` can be told to take either."""

    @property
    def place(self) -> str:
        return f"{self.field}/{self.key}"


class Conflicts:
    """The conflicts found so far. At the places in `take_theirs`, their value is kept instead of ours."""

    def __init__(self, names: Names, take_theirs: Collection[str] = ()) -> None:
        self.names = names
        self.found: list[Conflict] = []
        self._take_theirs = take_theirs

    def add(self, field: str, key: str, description: str) -> None:
        self.found.append(Conflict(field, description, key))

    def pick[Value](
        self, field: str, key: str, sides: Sequence[Value], show: Callable[[Value], str]
    ) -> Value:
        """Ours or theirs of these three `sides`, which are compared as `show` writes them."""
        base, ours, theirs = map(show, sides)
        if theirs in (base, ours):
            return sides[1]
        if ours == base:
            return sides[2]
        subject = (f"“{key}” in " if key else "the ") + field.replace("_", " ")
        conflict = Conflict(field, f"Both sides changed {subject}.", key, (ours, theirs))
        self.found.append(conflict)
        return sides[2] if conflict.place in self._take_theirs else sides[1]

    def by_key(self, field: str, *sides: Mapping[str, Any]) -> dict[str, Any]:
        """Merges the base's mapping, ours and theirs, one key at a time."""
        merged = {}
        for key in all_keys(*sides):
            kept = self.pick(field, key, sides, partial(_shown, key=key))
            if key in kept:
                merged[key] = kept[key]
        return merged


def shown(value: Any) -> str:
    """The value of a field that may be unset."""
    return _NOT_SET if value is None else json.dumps(value, ensure_ascii=False)


def _shown(values: Mapping[str, Any], key: str) -> str:
    """As JSON, because a prompt shows the order of keys, and tells 1 from 1.0 and true."""
    return json.dumps(values[key], ensure_ascii=False) if key in values else _NOT_SET


def changed[Value](base: Value, ours: Value, theirs: Value) -> Value:
    """The value of the side that changed it, or ours if both did."""
    return theirs if ours == base else ours


def all_keys(base: Mapping[str, Any], ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> list[str]:
    return list(dict.fromkeys([*ordered_set(list(base), list(ours), list(theirs)), *ours, *theirs]))


def ordered_set[Item: Hashable](
    base: Sequence[Item], ours: Sequence[Item], theirs: Sequence[Item]
) -> list[Item]:
    """What either side added is in, after the item that it followed, and what either removed is out."""
    if ours == base or theirs in (base, ours):
        return list(changed(base, ours, theirs))
    old = set(base)
    lead, other = (theirs, ours) if _is_reordered(base, theirs) else (ours, theirs)
    removed = old.difference(other)
    kept = dict.fromkeys(item for item in lead if item not in removed)
    return _interleaved(kept, [item for item in dict.fromkeys(other) if item in kept or item not in old])


def _is_reordered[Item: Hashable](base: Sequence[Item], side: Sequence[Item]) -> bool:
    shared = set(base) & set(side)
    return [item for item in base if item in shared] != [item for item in side if item in shared]


def _interleaved[Item: Hashable](lead: Collection[Item], other: Sequence[Item]) -> list[Item]:
    first: list[Item] = []
    followers: defaultdict[Item, list[Item]] = defaultdict(list)
    current = first
    for item in other:
        if item in lead:
            current = followers[item]
        else:
            current.append(item)
    return first + [each for item in lead for each in (item, *followers[item])]
