"""A source's blocks by its tags alone, for one that Jinja cannot parse."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

import jinja2

from rolecall.render.syntax import DIALECT

_JINJA = jinja2.Environment(**DIALECT)  # type: ignore[arg-type]
_OPENS = {"autoescape", "block", "call", "filter", "for", "generation", "if", "macro", "with"}


class Tag(NamedTuple):
    name: str
    line: int
    indent: int
    opens: bool


def opens_block(words: Sequence[str]) -> bool:
    """Whether the statement of these words needs an end."""
    return words[0] in _OPENS or (words[0] == "set" and "=" not in takewhile(lambda each: each != "|", words))


def unclosed(source: str) -> Tag | None:
    """A block without its end takes that of the one around it, so the indents tell which of them it is."""
    stack: list[Tag] = []
    suspects: list[Tag] = []
    for tag in _tags(source):
        if tag.opens:
            stack.append(tag)
        elif tag.name.startswith("end") and stack:
            if tag.name != f"end{stack[-1].name}":
                break
            opening = stack.pop()
            suspects += [opening] * (tag.indent < opening.indent)
    if not stack:
        return None
    return next(
        (each for each in suspects if each.name == stack[-1].name and each.line > stack[-1].line), stack[-1]
    )


def _tags(source: str) -> Iterator[Tag]:
    lines, words, start = source.split("\n"), list[str](), 1
    with suppress(jinja2.TemplateSyntaxError):
        for line, kind, value in _JINJA.lex(source):
            if kind == "block_begin":
                words, start = [], min(line, len(lines))
            elif kind == "block_end" and words:
                text = lines[start - 1]
                yield Tag(words[0], start, len(text) - len(text.lstrip()), opens_block(words))
            elif value.strip():
                words.append(value)
