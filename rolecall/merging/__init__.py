"""Three-way merges of templates."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from rolecall.merging.markers import has_markers
from rolecall.merging.sources import merged_sources, surviving_layout
from rolecall.merging.tokens import token_fields
from rolecall.merging.values import Conflict, Conflicts, changed, ordered_set, shown
from rolecall.template import Template
from rolecall.template.content import FIELDS

__all__ = ["Conflict", "Merge", "has_markers", "merge"]


class Merge(NamedTuple):
    """Conflicts are marked in the template's sources. Any other field that conflicts keeps our value.

    A token that the merged tokenizer lacks is a conflict too, and is left out.
    """

    template: Template
    conflicts: tuple[Conflict, ...]


def merge(
    base: Template,
    ours: Template,
    theirs: Template,
    names: tuple[str, str] = ("ours", "theirs"),
    take_theirs: Collection[str] = (),
) -> Merge:
    """`base` with the edits of both sides. `take_theirs` has the `place` of each conflict that they win."""
    sides, conflicts = (base, ours, theirs), Conflicts(names, take_theirs)
    sources = merged_sources(sides, conflicts)
    roles = ordered_set(base.roles, ours.roles, theirs.roles)
    merged: dict[str, Any] = {
        "sources": sources,
        "authored_layout": surviving_layout(sides, sources, conflicts),
        "roles": roles,
        "stop_strings": ordered_set(base.stop_strings, ours.stop_strings, theirs.stop_strings),
        "variables": conflicts.by_key("variables", base.variables, ours.variables, theirs.variables),
        "parsers": _parsers(sides, conflicts),
        "authored_reply_format": _reply_format(sides, conflicts),
        **token_fields(sides, roles, conflicts),
    }
    for name in ("provenance", "config_stops", "model_settings"):
        merged[name] = changed(*(getattr(side, name) for side in sides))
    for name in FIELDS:
        if name not in merged:  # It has no finer merge, so one side's value is kept whole.
            merged[name] = conflicts.pick(name, "", [getattr(side, name) for side in sides], shown)
    return Merge(Template(**merged), tuple(conflicts.found))


def _reply_format(sides: Iterable[Template], conflicts: Conflicts) -> dict[str, Any] | None:
    """Each of its fields stands alone, so one side may author the reasoning and the other the calls."""
    parts = (side.authored_reply_format or {} for side in sides)
    return dict(sorted(conflicts.by_key("authored_reply_format", *parts).items())) or None


def _parsers(sides: Iterable[Template], conflicts: Conflicts) -> dict[str, dict[str, str]]:
    """One parser at a time, so that edits of a server's two parsers do not conflict."""
    flat = (
        {f"{server} {kind}": name for server, names in side.parsers.items() for kind, name in names.items()}
        for side in sides
    )
    merged: dict[str, dict[str, str]] = {}
    for key, name in conflicts.by_key("parsers", *flat).items():
        server, kind = key.split()
        merged.setdefault(server, {})[kind] = name
    return merged
