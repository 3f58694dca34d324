"""The first token at which a server's prompt differs, with its neighbours on both sides."""

from typing import NamedTuple

from rolecall.io.prefixes import shared_length
from rolecall.template import Template
from rolecall.tokens.encoding import Encoding
from rolecall.tokens.excerpt import CONTEXT, Excerpt, ShownToken, excerpt


class Evidence(NamedTuple):
    position: int
    expected: Excerpt
    found: Excerpt


def between(template: Template, expected: Encoding, found: list[int]) -> Evidence:
    position = shared_length(expected.ids, found)
    start = max(position - CONTEXT, 0)
    window = enumerate(found[start : position + 1 + CONTEXT], start)
    shown = tuple(_shown(template, token_id, index == position) for index, token_id in window)
    ours = excerpt(expected.tokens, range(position, position + 1))
    return Evidence(position, ours, Excerpt(tokens=shown, start=start, total=len(found)))


def _shown(template: Template, token_id: int, marked: bool) -> ShownToken:
    if (text := template.vocabulary.text(token_id)) is None:
        text = f"[ID {token_id}]"
    kind = "control" if token_id in template.control_ids else "unknown"
    return ShownToken(id=token_id, text=text, kind=kind, marked=marked)
