"""What a stretch of changed text has in common with those of other rows. It runs in a render process."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rolecall.comparison.hunks import Hunk, field_of, hunks_of
from rolecall.conversation import Conversation
from rolecall.masks import Recipe
from rolecall.origin import Rendered
from rolecall.render.sources import source_name

_Pieces = frozenset[tuple[int | None, str]]


class HunkKind(NamedTuple):
    """The template's pieces with their lines, and the fields of the input, however often each comes.

    `after` is the template's text just before, which tells one added space from another.
    """

    removed: _Pieces
    added: _Pieces
    after: _Pieces


def kind_of(before: Rendered, after: Rendered, hunk: Hunk) -> HunkKind:
    preceding = range(max(hunk.new.start - 1, 0), hunk.new.start)
    return HunkKind(_pieces(before, hunk.old), _pieces(after, hunk.new), _pieces(after, preceding))


def kinds_in(recipes: Sequence[Mapping[str, Recipe]], conversation: Conversation) -> set[HunkKind]:
    """`recipes` has those of the version before, and those of the one after."""
    before, after = (each[source_name(each, conversation)].render(conversation) for each in recipes)
    return {kind_of(before, after, hunk) for hunk in hunks_of(before, after)}


def _pieces(rendered: Rendered, span: range) -> _Pieces:
    pieces, start = set(), span.start
    for origin in rendered.origins_between(span.start, span.stop) if span else ():
        end = min(rendered.span_end(start), span.stop)
        pieces.add((origin.line, rendered.text[start:end] if origin.kind == "template" else field_of(origin)))
        start = end
    return frozenset(pieces)
