"""Merging the named sources, and the layout that they may have been compiled from."""

from collections.abc import Iterator, Mapping

from rolecall.layout import Layout
from rolecall.merging.text import merge_text
from rolecall.merging.tokens import Sides
from rolecall.merging.values import Conflicts, all_keys, changed
from rolecall.render.syntax import parses


def merged_sources(sides: Sides, conflicts: Conflicts) -> dict[str, str]:
    names = all_keys(*(side.sources for side in sides))
    merged = {name: _source(name, sides, conflicts) for name in names}
    return {name: source for name, source in merged.items() if source}


def _source(name: str, sides: Sides, conflicts: Conflicts) -> str:
    base, ours, theirs = (side.sources.get(name, "") for side in sides)
    text, count = merge_text(base, ours, theirs, conflicts.names)
    if count:
        places = "one place" if count == 1 else f"{count} places"
        conflicts.add("sources", name, f"Both sides changed the source “{name}” in {places}.")
    elif text not in (ours, theirs) and not parses(text) and parses(ours) and parses(theirs):
        conflicts.add("sources", name, f"Together, the two sides' edits of “{name}” are not valid Jinja.")
    return text


def surviving_layout(sides: Sides, sources: Mapping[str, str], conflicts: Conflicts) -> Layout | None:
    layouts = _layouts(sides, Conflicts(conflicts.names))
    return next((layout for layout in layouts if layout and sources == {"default": layout.to_jinja()}), None)


def _layouts(sides: Sides, ignored: Conflicts) -> Iterator[Layout | None]:
    base, ours, theirs = (side.authored_layout for side in sides)
    if base in (ours, theirs):
        yield changed(base, ours, theirs)
        return
    yield from (ours, theirs)
    if base and ours and theirs:
        fields = [layout.model_dump() for layout in (base, ours, theirs)]
        parts = {
            name: ignored.by_key(name, *(each[name] for each in fields))
            for name in ("turns", "tools", "reasoning")
            if all(name in each for each in fields)
        }
        yield Layout.model_validate(ignored.by_key("layout", *fields) | parts)
