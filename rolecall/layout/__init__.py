"""Layouts: a template's roles and separators as plain fields."""

from collections.abc import Mapping
from typing import Any

import pydantic

from rolecall.errors import FieldError
from rolecall.layout.model import Layout, Turn
from rolecall.layout.parts import Reasoning, Tools
from rolecall.layout.presets import PRESETS

__all__ = ["PRESETS", "Layout", "Reasoning", "Tools", "Turn", "layout_from"]


def layout_from(value: Layout | Mapping[str, Any] | str) -> Layout:
    """An authored layout, from a `Layout`, its fields, or the name of a preset."""
    if isinstance(value, str):
        for name, preset in PRESETS.items():
            if _plain(name) == _plain(value):
                return preset
        raise FieldError(f"There is no layout preset {value!r:.40}. The presets are: {', '.join(PRESETS)}.")
    try:
        layout = Layout.model_validate(value, extra="forbid")
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise FieldError(
            f"The layout's {'.'.join(map(str, first['loc'])) or 'value'} is wrong: {first['msg']}."
        ) from None
    if not layout.turns:
        raise FieldError("A layout needs at least one role.")
    if layout.system == "merge" and not {"system", "user"} <= layout.turns.keys():
        raise FieldError(
            "To merge the system prompt into the first user turn, a layout needs both of those roles."
        )
    if layout.default_system and (layout.system == "refuse" or "system" not in layout.turns):
        raise FieldError("A default system prompt needs a system role that is not refused.")
    _check_parts(layout)
    return layout.model_copy(update={"kind": "authored", "differences": ()})


def _check_parts(layout: Layout) -> None:
    if layout.reasoning and "assistant" not in layout.turns:
        raise FieldError("To write reasoning, a layout needs the role assistant.")
    for role in ("user", "assistant", layout.tools.results) if layout.tools else ():
        if role not in layout.turns:
            raise FieldError(
                f"To write tools, calls and results in this way, a layout needs the role {role}."
            )


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
