"""Tokens as HTML for a notebook. Styles are inline, and text takes the page's own colour."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice

from rolecall.io.text import printable, visible
from rolecall.io.wording import counted
from rolecall.origin import place_and_path
from rolecall.tokens.encoding import Encoding, Token
from rolecall.tokens.excerpt import Excerpt, kind_of
from rolecall.tokens.shades import SHADES, spelled_out

_AT_EACH_END = 1000
_LONGEST = 2000
_MOST_ITEMS = 50
_CODE = "font-family:monospace;white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.6"
_MARKED = ";outline:2px solid #e5484d;outline-offset:-1px"
_EMPHASIS = {
    "bold": "font-weight:bold;",
    "italic": "font-style:italic;",
    "underline": "text-decoration:underline;",
}


def of_encoding(encoding: Encoding) -> str:
    """Of a long prompt, only the start and the end."""
    tokens = encoding.tokens
    left_out = max(len(tokens) - 2 * _AT_EACH_END, 0)
    parts = [tokens[:_AT_EACH_END], tokens[-_AT_EACH_END:]] if left_out else [tokens]
    kinds = {kind_of(token) for part in parts for token in part}
    legend = " ".join(_span(f"\xa0{kind}\xa0", kind, 0) for kind in SHADES if kind in kinds)
    spelled = dict.fromkeys((found.path, found.token) for found in encoding.neutralized)
    told = [f"In {place_and_path(path)}, `{token}` was encoded as ordinary text." for path, token in spelled]
    gap = line(f"… {counted(left_out, 'token')} not shown …")
    prompt = gap.join(f'<div style="{_CODE}">{_prompt(part)}</div>' for part in parts)
    return whole(
        f'<div style="margin-bottom:6px"><b>{counted(len(tokens), "token")}</b> {legend}</div>',
        lines(told),
        f'<div tabindex="0" style="max-height:32em;overflow:auto">{prompt}</div>',
    )


def of_excerpt(excerpt: Excerpt, label: str = "") -> str:
    tokens = "".join(
        _span(
            visible(token.text) if token.marked or token.text.isspace() else token.text.replace("\n", "↵"),
            token.kind,
            index,
            f"ID {token.id}",
            token.marked,
        )
        for index, token in enumerate(excerpt.tokens)
    )
    before = f"{label} " * bool(label) + "… " * (excerpt.start > 0)
    after = " …" * (excerpt.start + len(excerpt.tokens) < excerpt.total)
    return f'<div style="{_CODE};margin:2px 0">{_text(before)}{tokens}{after}</div>'


def whole(*parts: str) -> str:
    """The classes keep MathJax from reading dollar signs as formulas."""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="text-align:left">{"".join(parts)}</div>'


def block(colour: str, *parts: str) -> str:
    return (
        f'<div style="margin:10px 0;padding-left:10px;border-left:4px solid {colour}">{"".join(parts)}</div>'
    )


def line(text: str, heading: str = "") -> str:
    """Text in which backticks quote."""
    prose = re.sub("`([^`]+)`", r'<code style="white-space:pre-wrap">\1</code>', _text(text))
    return f'<div style="margin:2px 0">{f"<b>{_text(heading)}</b> " if heading else ""}{prose}</div>'


def lines(texts: Sequence[str], heading: str = "") -> str:
    """Nothing without texts."""
    return line("", heading) * bool(texts and heading) + first_of(map(line, texts), len(texts))


def first_of(parts: Iterable[str], count: int) -> str:
    rest = line(f"… and {count - _MOST_ITEMS:,} more.") * (count > _MOST_ITEMS)
    return "".join(islice(parts, _MOST_ITEMS)) + rest


def _prompt(tokens: Sequence[Token]) -> str:
    return "".join(
        _span(spelled_out(token.text), kind_of(token), index, _title(token)) + "<br>" * token.text.count("\n")
        for index, token in enumerate(tokens)
    )


def _title(token: Token) -> str:
    origin = token.origin
    place = place_and_path(origin.path)[:200] if origin.path else origin.line and f"line {origin.line}"
    return f"ID {token.id}, {place or origin.kind}"


def _span(text: str, kind: str, index: int, title: str = "", is_marked: bool = False) -> str:
    shade = SHADES[kind]
    style = f"{_EMPHASIS.get(shade.emphasis, '')}color:{shade.ink};background:{shade.fills[index % 2]}"
    return f'<span style="{style}{_MARKED * is_marked}" title="{_text(title)}">{_text(text)}</span>'


def _text(text: str) -> str:
    return escape(printable(text[:_LONGEST] + "…" * (len(text) > _LONGEST)))
