"""The token view's HTML, built by hand because a template loop is too slow for 32,000 tokens.

A token is an <i>. Neighbours with one origin share a <span> that holds the origin and their IDs.
Spans are grouped into chunks, which are sent only when they are near the screen. A browser keeps
one from one reply to the next when its key is the same.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from html import escape
from itertools import chain, compress, count, groupby, repeat
from operator import methodcaller
from typing import NamedTuple

from cachetools import LRUCache, cached
from django.utils.safestring import SafeString

from playground.spelling import spell_piece
from rolecall import Template
from rolecall.origin import Origin
from rolecall.tokens.encoding import Encoding, TokenSpan

CHUNK_TOKENS = 300
CHUNK_CHARACTERS = 4000
CACHED_TOKENS = 100_000
CACHED_BYTES = 64_000_000
ROLES = ("system", "developer", "user", "assistant", "tool")
LEGEND = {
    "control": "control",
    "template": "template",
    **{role: role for role in ROLES},
    "other-role": "other role",
    "input": "other input",
    "unknown": "unknown origin",
    "neutralized": "neutralized",
    "forged": "forged",
}

_ends_line = methodcaller("endswith", b"\n")
_Run = tuple[int, str, Origin, int]  # its length, kind and origin, and whether it is trained


class Chunk(NamedTuple):
    """`body` is None for one that is far from the screen. Its `breaks` and `size` tell how tall it may be."""

    body: str | None
    first: int | None = None  # the index of its first token
    breaks: int = 0
    size: int = 0


@dataclass(frozen=True)
class TokenView:
    chunks: list[Chunk]
    legend: dict[str, str]  # the kinds of token that it holds, with their names

    def html(self, on_screen: Sequence[str]) -> SafeString:
        """Where the browser holds the same chunk already, it gets the key alone, and has less to parse."""
        held = chain(on_screen, repeat(None))
        return SafeString("".join(map(_chunk, self.chunks, held, strict=False)))


def show_tokens(
    encoding: Encoding,
    near: range,
    template: Template,
    forged: frozenset[int],
    as_ids: bool = False,
    mask: Sequence[int] = (),
) -> TokenView:
    """Those `near` the screen. `forged` has the start of each control token that input had no right to."""
    kinds: set[str] = set()
    chunks, position = [], 0
    for first, end in _chunks(encoding.ids, template.vocabulary.pieces):
        body = None
        if first < near.stop and end > near.start:
            runs = tuple(_runs(encoding, first, end, forged, mask))
            kinds.update(run[1] for run in runs)
            body = _body(template, tuple(encoding.ids[first:end]), runs, as_ids)
        start, position = position, encoding.characters_of(end - 1)[1]
        chunks.append(Chunk(body, first, encoding.text.count("\n", start, position), position - start))
    return TokenView(chunks, {k: name for k, name in LEGEND.items() if k in kinds})


def excerpt(encoding: Encoding, template: Template, first: int, end: int) -> str:
    runs = tuple(_runs(encoding, first, end, frozenset(), ()))
    return _body(template, tuple(encoding.ids[first:end]), runs, False)


def show_text(text: str) -> TokenView:
    chunks = []
    start = 0
    while start < len(text):
        end = text.find("\n", start + CHUNK_CHARACTERS) + 1 or len(text)
        escaped = escape(text[start:end], quote=False)
        body = escaped.replace("\r", "<u>␍</u>").replace("\0", "<u class=code>U+0000</u>")
        chunks.append(Chunk(body, None, text.count("\n", start, end), end - start))
        start = end
    return TokenView(chunks, {})


def _runs(
    encoding: Encoding, first: int, end: int, forged: frozenset[int], mask: Sequence[int]
) -> Iterator[_Run]:
    for span in encoding.spans_between(first, end):
        kind = _kind(span, bool(forged) and encoding.characters_of(span.first)[0] in forged)
        if not mask:
            yield span.last - span.first, kind, span.origin, 0
        for trained, same in groupby(mask[span.first : span.last]):
            yield len(list(same)), kind, span.origin, trained


def _chunks(ids: Sequence[int], pieces: Mapping[int, bytes]) -> Iterator[tuple[int, int]]:
    """Stretches that end at a line's end where one is near, so that their seams do not show."""
    start = 0
    while start < len(ids):
        latest = min(start + 3 * CHUNK_TOKENS, len(ids))
        near = map(pieces.__getitem__, ids[start + CHUNK_TOKENS : latest])
        end = next(compress(count(start + CHUNK_TOKENS + 1), map(_ends_line, near)), latest)
        yield start, end
        start = end


def _kind(span: TokenSpan, is_forged: bool) -> str:
    origin = span.origin
    if span.control:
        return "forged" if origin.kind == "input" and is_forged else "control"
    if span.neutralized:
        return "neutralized"
    if origin.kind != "input":
        return origin.kind
    if origin.role is None:
        return "input"
    return origin.role if origin.role in ROLES else "other-role"


# A keystroke changes few chunks. An entry takes up to 4 bytes for a character, and as much for its key.
@cached(
    LRUCache(CACHED_BYTES, lambda html: 500 + 8 * len(html)),
    lambda template, *rest: (template.snapshot.hash, *rest),
    threading.Lock(),
)
def _body(template: Template, ids: tuple[int, ...], runs: tuple[_Run, ...], as_ids: bool) -> str:
    pieces = map(template.vocabulary.pieces.__getitem__, ids)
    tokens = list(map(_as_id, ids, pieces, strict=True) if as_ids else map(_as_text, pieces))
    html, last = [], 0
    for length, kind, origin, trained in runs:
        first, last = last, last + length
        listed = (" %d" * length % ids[first:last])[1:]
        attributes = f'class="{kind}" data-ids="{listed}"{_attributes(origin)}{" data-trained" * trained}'
        html.append(f"<span {attributes}>{''.join(tokens[first:last])}</span>")
    return "".join(html)


@lru_cache(maxsize=CACHED_TOKENS)
def _as_text(piece: bytes) -> str:
    # A line break inside the <i> would leave an empty sliver of its colour on the next line.
    return f"<i>{spell_piece(piece)}</i>".replace("\n</i>", "</i>\n")


@lru_cache(maxsize=CACHED_TOKENS)
def _as_id(token_id: int, piece: bytes) -> str:
    text = spell_piece(piece).replace("\n", "")
    return f"<i>{token_id}<s>{text}</s></i>" + "\n" * piece.endswith(b"\n")


def _attributes(origin: Origin) -> str:
    if origin.path is None:
        return f' data-line="{origin.line or ""}"' if origin.kind == "template" else ""
    role = f' data-role="{escape(origin.role)}"' if origin.role else ""
    return f' data-path="{escape(origin.path)}"{role}'


def _chunk(chunk: Chunk, held: str | None) -> str:
    body, first, breaks, size = chunk
    key = "" if body is None else blake2b(body.encode(errors="surrogatepass"), digest_size=8).hexdigest()
    place = f'data-breaks="{breaks}" data-size="{size}"' + f' data-first="{first}"' * (first is not None)
    return f'<div class="chunk" data-key="{key}" {place}>{"" if key == held else body or ""}</div>'
