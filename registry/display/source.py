"""Jinja source as numbered, coloured lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# An unclosed string or comment runs to the end, which keeps matching linear.
_OUTSIDE = re.compile(r"(?P<comment>\{#.*?(?:#\}|\Z))|(?P<open>\{[{%])|[^{]+|\{", re.DOTALL)
_INSIDE = re.compile(
    r"""(?P<close>[}%]\})|(?P<string>'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)"""
    r"|(?P<keyword>(?:(?:end)?(?:if|for|set|macro|call|filter|generation|raw|with)"
    r"|elif|else|in|is|not|and|or|break|continue)\b)|\w+|.",
    re.DOTALL,
)


class Span(NamedTuple):
    style: str
    text: str


def highlight(source: str) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for style, text in _scan(source):
        first, *rest = text.split("\n")
        if lines[-1] and lines[-1][-1].style == style:
            first = lines[-1].pop().text + first
        lines[-1].append(Span(style, first))
        lines.extend([Span(style, part)] for part in rest)
    return lines


def _scan(source: str) -> Iterator[Span]:
    pattern, position = _OUTSIDE, 0
    while match := pattern.match(source, position):
        position, kind = match.end(), match.lastgroup or ""
        pattern = {"open": _INSIDE, "close": _OUTSIDE}.get(kind, pattern)
        yield Span("" if kind in ("open", "close") else kind, match[0])
