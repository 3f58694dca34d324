"""The token view's HTML, built by hand because a template loop is too slow for 32,000 tokens.

A token is an <i>. Neighbours with one origin share a <span> that holds the origin and their IDs.
Spans are grouped into chunks, which a browser lays out only when they are on screen, and keeps
from one reply to the next when their key is the same.
"""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from html import escape
from itertools import chain, compress, count, pairwise, repeat
from operator import ne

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

_Run = tuple[int, str, Origin, int]  # its length, kind and origin, and whether it is trained


@dataclass(frozen=True)
class TokenView:
    chunks: list[str]
    legend: dict[str, str]  # the kinds of token that it holds, with their names

    def html(self, on_screen: Sequence[str]) -> SafeString:
        """Where the browser holds the same chunk already, it gets the key alone, and has less to parse."""
        held = chain(on_screen, repeat(None))
        return SafeString("".join(map(_chunk, self.chunks, held)))


def show_tokens(
    encoding: Encoding,
    most: int,
    template: Template,
    forged: frozenset[int],
    as_ids: bool = False,
    mask: Sequence[int] = (),
) -> TokenView:
    """The first `most` tokens. `forged` has the start of each control token that input had no right to."""
    ids, spans = encoding.ids[:most], encoding.spans
    firsts = [span.first for span in spans]
    cuts = sorted({*firsts, *compress(count(1), map(ne, mask, mask[1:]))})
    kinds: set[str] = set()
    chunks = []
    for start, end in _chunks(ids, template.vocabulary.pieces):
        runs = []
        for first, last in pairwise([start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end]):
            span = spans[bisect_right(firsts, first) - 1]
            kinds.add(kind := _kind(span, bool(forged) and encoding.offsets[first][0] in forged))
            runs.append((last - first, kind, span.origin, mask[first] if mask else 0))
        chunks.append(_body(template, tuple(ids[start:end]), tuple(runs), as_ids))
    return TokenView(chunks, {k: name for k, name in LEGEND.items() if k in kinds})


def show_text(text: str) -> TokenView:
    chunks = []
    start = 0
    while start < len(text):
        end = text.find("\n", start + CHUNK_CHARACTERS) + 1 or len(text)
        escaped = escape(text[start:end], quote=False)
        chunks.append(escaped.replace("\r", "<u>␍</u>").replace("\0", "<u class=code>U+0000</u>"))
        start = end
    return TokenView(chunks, {})


def _chunks(ids: Sequence[int], pieces: Mapping[int, bytes]) -> Iterator[tuple[int, int]]:
    """Stretches that end at a line's end where one is near, so that their seams do not show."""
    line_ends = {each for each in set(ids) if pieces[each].endswith(b"\n")}
    start = 0
    while start < len(ids):
        latest = min(start + 3 * CHUNK_TOKENS, len(ids))
        near = ids[start + CHUNK_TOKENS : latest]
        end = next(compress(count(start + CHUNK_TOKENS + 1), map(line_ends.__contains__, near)), latest)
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
    tokens = list(map(_as_id, ids, pieces) if as_ids else map(_as_text, pieces))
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


def _chunk(body: str, held: str | None) -> str:
    key = blake2b(body.encode(errors="surrogatepass"), digest_size=8).hexdigest()
    return f'<div class="chunk" data-key="{key}">{"" if key == held else body}</div>'
