"""From a line, a message or a search to its tokens, and from a token to the line that wrote it."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import compress, count, groupby, islice
from typing import Any

from playground import carets
from playground.log_lines import with_characters
from playground.notes import spelled_in
from playground.outline import shares_of
from playground.prompts import Prompt
from playground.state import Following
from rolecall.origin import place_of
from rolecall.render.following import Followed, Writing, values_in_pass

MOST_PLACES = 10_000
Range = tuple[int, int]


def places_of(prompt: Prompt, wanted: Following, protects: bool) -> dict[str, Any]:
    """Ranges of tokens, in order. For a token they are those of the line that wrote it."""
    line, encoding = wanted.line, prompt.encoding
    token = wanted.token
    chosen = encoding.characters_of(token) if token is not None and token < len(encoding.ids) else None
    if wanted.search:
        ranges = _searched(prompt, wanted.search)
    elif wanted.spelled:
        spelled, place = spelled_in(encoding, prompt.template, protects), place_of(wanted.owner)
        spans = [(each.start, each.end) for each in spelled if place_of(each.path) == place]
        ranges, chosen = _as_tokens(prompt, spans), spans[0] if spans else None
    elif wanted.caret is not None:
        position = carets.character_at(encoding.rendered, wanted.owner, wanted.caret)
        ranges = [] if position is None else _as_tokens(prompt, [(position, position + 1)])
    elif wanted.owner:
        ranges = [(first, end) for owner, first, end in shares_of(prompt) if owner == wanted.owner]
    elif followed := prompt.followed:
        line = line or _line_of(prompt, followed, wanted.token)
        ranges = _as_tokens(prompt, _written_by(followed, line))
    else:
        ranges = []
    return {
        "ranges": ranges[:MOST_PLACES],
        "more": len(ranges) > MOST_PLACES,
        "line": line,
        "excerpt": chosen and carets.excerpt_of(encoding.rendered, *chosen),
    }


def values_of(prompt: Prompt, wanted: Following) -> dict[str, Any]:
    """On a line, in the pass that wrote a token."""
    followed = prompt.follow(wanted.line)
    if not followed:
        return {"values": [], "runs": None}
    index = _span_at(prompt, followed, wanted.token)
    writing = None if index is None else followed.writings[index]
    values = [(each.name, each.shown) for each in values_in_pass(followed.values, writing)]
    return {"values": values, "runs": followed.runs.get(wanted.line), "is_chosen": writing is not None}


def _span_at(prompt: Prompt, followed: Followed, token: int | None) -> int | None:
    """A token that is partly input counts as that input, as its colour does."""
    if token is None or token >= len(prompt.encoding.ids):
        return None
    (start, end), rendered = prompt.encoding.characters_of(token), followed.rendered
    first = min(bisect_right(rendered.ends, start), len(rendered.ends) - 1)
    origins = rendered.origins_between(start, end)
    return first + next((n for n, each in enumerate(origins) if each.kind == "input"), 0)


def _line_of(prompt: Prompt, followed: Followed, token: int | None) -> int:
    if (index := _span_at(prompt, followed, token)) is None:
        return 0
    writing = followed.writings[index]
    return followed.rendered.origins[index].line or (writing.line if writing else 0)


def _written_by(followed: Followed, line: int) -> Iterable[Range]:
    """Its own text wherever that was written, and whatever it wrote. Neighbours of one pass are one range."""
    rendered = followed.rendered

    def pass_of(index: int) -> object:
        writing: Writing | None = followed.writings[index]
        is_its = line in (rendered.origins[index].line, writing and writing.line)
        return (writing.rounds if writing else ()) if line and is_its else None

    for key, group in groupby(range(len(rendered.ends)), pass_of):
        if key is not None:
            indexes = list(group)
            yield rendered.ends[indexes[0] - 1] if indexes[0] else 0, rendered.ends[indexes[-1]]


def _searched(prompt: Prompt, query: str) -> list[Range]:
    """A number is an ID and a text too. Escapes count both as typed and as their characters."""
    forms = "|".join(map(re.escape, {query, with_characters(query)}))
    found = islice(re.finditer(forms, prompt.encoding.text, re.IGNORECASE), MOST_PLACES + 1)
    ranges = _as_tokens(prompt, (each.span() for each in found))
    if re.fullmatch(r"[0-9]{1,10}", query.strip()):
        ranges += [(n, n + 1) for n in compress(count(), map(int(query).__eq__, prompt.encoding.ids))]
    return sorted(set(ranges))


def _as_tokens(prompt: Prompt, spans: Iterable[Range]) -> list[Range]:
    return [prompt.encoding.tokens_touching(start, end) for start, end in spans if start < end]
