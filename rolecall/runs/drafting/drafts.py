"""An example before it is tokenized: ordinary text, the control tokens between it, and what is trained."""

import re
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from rolecall.masks import Mask, Span
from rolecall.origin import Rendered
from rolecall.tokens.boundaries import pattern_of

if TYPE_CHECKING:
    from rolecall.tokens.vocabulary import Vocabulary


class Draft(NamedTuple):
    """Its text is `texts[0]`, `controls[0]`, `texts[1]` and so on. Sizes and positions are in UTF-8 bytes."""

    texts: list[str]
    sizes: list[int]
    controls: Sequence[int]
    spans: list[Span]
    heads: list[tuple[int, str, int]]
    """For a prompt that ends inside one of the texts: which text, its part of it, and the reply's message."""
    differs: str
    spells: bool
    """Whether input spells a control token, so that only the template's own encoder may encode it."""

    def stretches(self, vocabulary: Vocabulary) -> list[str]:
        """Each text with the control token after it."""
        names = [*(vocabulary.added_texts[each][0] for each in self.controls), ""]
        return [text + name for text, name in zip(self.texts, names, strict=True)]


@dataclass(frozen=True)
class Controls:
    """A template's control tokens by their text, and the pairs of a role and a token that it may write."""

    ids: Mapping[str, int]
    allowed: Collection[tuple[str, str]]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return pattern_of(self.ids)


class Cut(NamedTuple):
    """A prompt, cut at its control tokens. Positions are in characters."""

    texts: list[Span]
    controls: list[int]
    heads: list[tuple[int, int, int]]
    differs: str
    spells: bool


def cut(rendered: Rendered, mask: Mask, controls: Controls) -> Cut:
    edges, ids, spells = [0], [], False
    for found in controls.pattern.finditer(rendered.text):
        origins = rendered.origins_between(*found.span())
        if all(by.kind == "template" or (by.role, found[0]) in controls.allowed for by in origins):
            edges += found.span()
            ids.append(controls.ids[found[0]])
        else:
            spells = True
    starts = edges[::2]
    texts = list(zip(starts, [*edges[1::2], len(rendered.text)], strict=True))
    places = ((bisect_right(starts, reply.start) - 1, reply) for reply in mask.replies if not reply.differs)
    heads = [
        (i, reply.start, reply.message) for i, reply in places if texts[i][0] < reply.start < texts[i][1]
    ]
    differs = next((_DIFFERS[r.differs].format(r.message + 1) for r in mask.replies if r.differs), "")
    return Cut(texts, ids, heads, differs, spells)


def draft_of(rendered: Rendered, mask: Mask, controls: Controls) -> Draft:
    text, found = rendered.text, cut(rendered, mask, controls)
    texts = [text[start:end] for start, end in found.texts]
    points = sorted({0, *(edge for span in mask.spans for edge in span)})
    sizes = accumulate((size_of(text[a:b]) for a, b in pairwise(points)), initial=0)
    byte_at = dict(zip(points, sizes, strict=True))
    return Draft(
        texts,
        list(map(size_of, texts)),
        found.controls,
        [(byte_at[start], byte_at[end]) for start, end in mask.spans],
        [(i, text[found.texts[i][0] : end], message) for i, end, message in found.heads],
        found.differs,
        found.spells,
    )


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


_DIFFERS = {
    "prompt": "A server would prompt for message {} with other text than comes before it here.",
    "reply": "Message {} is written in another way here than when it is the newest reply.",
}
MERGES = "The start of message {} merges with the end of its prompt, so a server would prompt with other IDs."
