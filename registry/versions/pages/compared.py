"""What differs between two versions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from registry.models import Version
from registry.review.queries.anchors import Placed
from registry.versions.pages import source_rows
from registry.versions.pages.facts import Facts, Value


class FieldDifference(NamedTuple):
    title: str
    before: Value
    after: Value


@dataclass(frozen=True)
class Comparison:
    sources: dict[str, source_rows.Shown]
    """Each source that differs or has a thread, by its name."""
    fields: dict[str, list[FieldDifference]]
    """Every group of fields, with the rows that differ."""

    @property
    def unchanged(self) -> list[str]:
        return [group for group, rows in self.fields.items() if not rows]

    @property
    def changed(self) -> list[FieldDifference]:
        return [row for rows in self.fields.values() for row in rows]


def compare(
    before: Version, after: Version, threads: Sequence[Placed] = (), whole: bool = False
) -> Comparison:
    """With `whole`, every line of every source is shown."""
    old, new = Facts(before), Facts(after)
    sources = {}
    for name in before.sources | after.sources:
        own = [placed for placed in threads if placed.thread.source == name]
        if whole or own or before.sources.get(name) != after.sources.get(name):
            sides = before.sources.get(name, ""), after.sources.get(name, "")
            sources[name] = source_rows.shown(*sides, own, whole)
    fields = {
        "layout": list(_layout_differences(old, new)),
        "stops": _differences(old.stops(), new.stops()),
        "control tokens": _control_difference(old.control_tokens(), new.control_tokens()),
        "roles": _differences(old.roles(), new.roles()),
        "tokenizer": _differences(old.tokenizer(), new.tokenizer()),
        "variables": _differences(old.variables(), new.variables()),
    }
    if rows := _differences(*(each.replies() | each.authored_replies() for each in (old, new))):
        fields["reply format"] = rows
    if before.parsers or after.parsers:
        fields["parsers"] = _differences(old.parsers(), new.parsers())
    return Comparison(sources, fields)


def _layout_differences(old: Facts, new: Facts) -> Iterator[FieldDifference]:
    """Roles that change alike share a row."""
    yield from _differences(old.fit(), new.fit())
    for index, part in enumerate(("Prefix", "Suffix")):
        sides = ({role: turn[index] for role, turn in facts.turns().items()} for facts in (old, new))
        roles = defaultdict(list)
        for role, before, after in _differences(*sides):
            roles[before, after].append(role)
        for (before, after), names in roles.items():
            yield FieldDifference(f"{part} of {', '.join(names)}", before, after)
    yield from _differences(old.layout(), new.layout())


def _differences(old: Mapping[str, Value], new: Mapping[str, Value]) -> list[FieldDifference]:
    rows = (FieldDifference(title, old.get(title, ()), new.get(title, ())) for title in {**old, **new})
    return [row for row in rows if row.before != row.after]


def _control_difference(old: Value, new: Value) -> list[FieldDifference]:
    shared = set(old) & set(new)
    before, after = (tuple(token for token in side if token not in shared) for side in (old, new))
    return [FieldDifference("Control tokens in one only", before, after)] if before or after else []
