"""Between a character of the prompt and a caret in the input's text box. Browsers count in UTF-16."""

from bisect import bisect_right
from typing import Any

from rolecall.origin import Rendered

CONTEXT = 80


def excerpt_of(rendered: Rendered, start: int, end: int) -> dict[str, Any] | None:
    """The input in this range, with its neighbours. A template may trim or quote, so `offset` is a guide."""
    origins = rendered.origins_between(start, end)
    if (number := next((n for n, each in enumerate(origins) if each.kind == "input"), None)) is None:
        return None
    first, last = _span(rendered, bisect_right(rendered.ends, start) + number)
    text, start, end = rendered.text, max(start, first), min(end, last)
    before, after = text[max(start - CONTEXT, first) : start], text[end : min(end + CONTEXT, last)]
    return {
        "parts": [before, text[start:end], after],
        "offset": len(text[first:start].encode("utf-16-le")) // 2,
    }


def character_at(rendered: Rendered, path: str, caret: int) -> int | None:
    """The one before the caret, counting what the template wrote of that input. None if it wrote nothing."""
    position = None
    for index, origin in enumerate(rendered.origins):
        if origin.path == path:
            first, last = _span(rendered, index)
            units = rendered.text[first:last].encode("utf-16-le")
            position = first + max(len(units[: 2 * caret].decode("utf-16-le", "ignore")) - 1, 0)
            if (caret := caret - len(units) // 2) <= 0:
                break
    return position


def _span(rendered: Rendered, index: int) -> tuple[int, int]:
    return rendered.ends[index - 1] if index else 0, rendered.ends[index]
