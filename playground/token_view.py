"""The token view's HTML, built by hand because a template loop is too slow for 32,000 tokens.

A token is an <i>. Neighbours with one origin share a <span> that holds the origin and their IDs.
Spans are grouped into chunks, which a browser lays out only when they are on screen, and keeps
from one reply to the next when their key is the same.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from html import escape
from itertools import chain, compress, count, pairwise, repeat
from operator import ne

from django.utils.safestring import SafeString

from playground.spelling import spell_piece
from rolecall.origin import Origin
from rolecall.tokens.encoding import Encoding, TokenSpan

CHUNK_TOKENS = 300
CHUNK_CHARACTERS = 4000
CACHED_TOKENS = 100_000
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
    pieces: Mapping[int, bytes],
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
    for start, end in _chunks(ids, pieces):
        html = []
        for first, last in pairwise([start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end]):
            span = spans[bisect_right(firsts, first) - 1]
            kinds.add(kind := _kind(span, encoding.offsets[first][0] in forged))
            attributes = _attributes(span.origin) + " data-trained" * (mask[first] if mask else 0)
            html.append(_span(tuple(ids[first:last]), pieces, kind, attributes, as_ids))
        chunks.append("".join(html))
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
    start = 0
    while start < len(ids):
        latest = min(start + 3 * CHUNK_TOKENS, len(ids))
        ends = (n + 1 for n in range(start + CHUNK_TOKENS, latest) if pieces[ids[n]].endswith(b"\n"))
        end = next(ends, latest)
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


def _span(ids: tuple[int, ...], pieces: Mapping[int, bytes], kind: str, attributes: str, as_ids: bool) -> str:
    own = map(pieces.__getitem__, ids)
    body = "".join(map(_as_id, ids, own) if as_ids else map(_as_text, own))
    listed = (" %d" * len(ids) % ids)[1:]
    return f'<span class="{kind}" data-ids="{listed}"{attributes}>{body}</span>'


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
