"""The markers that a layout writes, such as `<think>`, and what ends its replies."""

import re

from rolecall.layout.model import Layout

_MARKER = re.compile(
    r"<<[/\w]{1,60}>>|<[|｜][^\s<>]{1,60}[|｜]>|<[/|]?[^\W\d][\w:.▁-]{0,60}\|?>|\[/?[A-Z_]{2,60}\]"
)


def markers_of(layout: Layout) -> list[str]:
    return list(dict.fromkeys(marker for text in layout.texts() for marker in _MARKER.findall(text)))


def reply_end(layout: Layout) -> tuple[str | None, str | None]:
    """The marker that ends a reply or, if there is none, the text with which the next question opens."""
    reply, question = layout.turns.get("assistant"), layout.turns.get("user")
    if reply is None:
        return None, None
    after = reply.suffix + (question.prefix if question else "")
    found = _MARKER.search(after)
    return (found[0], None) if found else (None, after.rstrip() or None)
