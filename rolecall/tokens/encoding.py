"""An encoded prompt: its text, its IDs, and who wrote each token."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count, dropwhile, islice
from operator import itemgetter
from typing import Any, NamedTuple

from rolecall.origin import UNKNOWN, Origin, Rendered
from rolecall.tokens.vocabulary import Vocabulary
lazy from rolecall.tokens import notebook

_START, _END = itemgetter(0), itemgetter(1)
_MOST_PRINTED = 2000


class Token(NamedTuple):
    """One token. `text` is its `piece`, with `\\xf0` for part of a character.

    `start` and `end` are offsets in the prompt. Where a token is partly input, its origin is that input.
    """

    id: int
    text: str
    piece: bytes
    control: bool
    origin: Origin
    neutralized: bool
    start: int
    end: int


class Neutralized(NamedTuple):
    """Input at `path` spelled the control token `token`, and was encoded as ordinary text."""

    token: str
    id: int
    path: str
    start: int
    end: int


class TokenSpan(NamedTuple):
    """The tokens from `first` up to `last`, which have all else in common. A control token stands alone."""

    first: int
    last: int
    control: bool
    origin: Origin
    neutralized: bool


@dataclass(eq=False)
class Encoding:
    """What the model will see: `text`, `ids`, and each of the `tokens` with its origin."""

    text: str
    ids: list[int]
    neutralized: list[Neutralized]
    _render: Callable[[], Rendered] = field(repr=False)
    _vocabulary: Vocabulary = field(repr=False)
    _control_ids: frozenset[int] = field(repr=False)
    _is_control: Callable[[int, str, int, int], bool] = field(repr=False)
    _offsets: Callable[[Rendered], Sequence[tuple[int, int]]] = field(repr=False)
    _bos_id: int | None = field(repr=False)
    trained: Callable[[Rendered], list[tuple[int, int]]] | None = field(default=None, repr=False)
    """Gives the characters that `assistant_mask` covers."""

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy holds what only the tokenizer can tell, and not the tokenizer's megabytes."""
        told = {name: getattr(self, name) for name in ("rendered", "offsets", "spans", "_spellings")}
        left_out = ("tokens", "_render", "_vocabulary", "_control_ids", "_is_control", "_offsets", "_lazy")
        return {name: value for name, value in vars(self).items() if name not in left_out} | told

    def _repr_html_(self) -> str:
        return notebook.of_encoding(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """A notebook keeps this beside the HTML, so it too is bounded."""
        is_long = len(self.ids) > _MOST_PRINTED
        printer.text(
            f"<Encoding of {len(self.ids):,} tokens: {self.text[:200]!r}…>" if is_long else repr(self)
        )

    @cached_property
    def rendered(self) -> Rendered:
        """The text with its origins. Those are unknown if the template prints an object's address."""
        rendered = self._render()
        return rendered if rendered.text == self.text else Rendered.unknown(self.text)

    @cached_property
    def assistant_mask(self) -> list[int]:
        """1 for each token to train on: a reply, its tool calls and its stop token."""
        mask = [0] * len(self.ids)
        for start, end in token_ranges(self.offsets, self.trained(self.rendered) if self.trained else ()):
            mask[start:end] = [1] * (end - start)
        return mask

    @cached_property
    def offsets(self) -> list[tuple[int, int]]:
        """The characters of each token."""
        return list(self._lazy)

    @cached_property
    def _lazy(self) -> Sequence[tuple[int, int]]:
        """`offsets` for `spans`, which reads few of them."""
        return self._offsets(self.rendered)

    @property
    def doubled_bos(self) -> bool:
        """At the start, or after left padding: a run of any one other token."""
        unpadded = dropwhile(lambda each: each == self.ids[0] != self._bos_id, self.ids)
        return self._bos_id is not None and list(islice(unpadded, 2)) == [self._bos_id] * 2

    @cached_property
    def tokens(self) -> list[Token]:
        (texts, pieces), ids, offsets = self._spellings, self.ids, self.offsets
        return [
            # Token(*fields) takes a fifth longer in all.
            tuple.__new__(Token, (each, texts[each], pieces[each], control, origin, neutralized, start, end))
            for first, last, control, origin, neutralized in self.spans
            for each, (start, end) in zip(ids[first:last], offsets[first:last], strict=True)
        ]

    @cached_property
    def spans(self) -> list[TokenSpan]:
        """What `tokens` says, at a cost that follows the number of origins and not that of tokens."""
        return self.spans_between(0, len(self.ids))

    def spans_between(self, first: int, end: int) -> list[TokenSpan]:
        spans: list[TokenSpan] = []
        for span in self._cut(first, end):
            if spans and not span.control and span[2:] == spans[-1][2:]:
                spans[-1] = spans[-1]._replace(last=span.last)
            else:
                spans.append(span)
        return spans

    def characters_of(self, index: int) -> tuple[int, int]:
        """One of the `offsets`, without working out the others."""
        return self._lazy[index]

    def tokens_before(self, position: int) -> int:
        """How many start before this character."""
        return bisect_left(self._lazy, position, key=_START)

    def tokens_touching(self, start: int, end: int) -> tuple[int, int]:
        return token_ranges(self._lazy, [(start, end)])[0]

    @cached_property
    def _spellings(self) -> tuple[dict[int, str], dict[int, bytes]]:
        vocabulary, ids = self._vocabulary, set(self.ids)
        return {i: vocabulary.text(i) or "" for i in ids}, {i: vocabulary.pieces[i] for i in ids}

    def _cut(self, first: int, limit: int) -> Iterator[TokenSpan]:
        rendered, forged = self.rendered, self.neutralized
        offsets = vars(self).get("offsets") or self._lazy
        ids, limit = self.ids, min(limit, len(offsets))  # A caller may have appended a reply's.
        cuts = {limit, *compress(count(first), map(self._control_ids.__contains__, ids[first:limit]))}
        for found in forged:
            cuts |= {
                bisect_right(offsets, found.start, key=_END),
                bisect_left(offsets, found.end, key=_START),
            }
        forged_ends = [found.end for found in forged]
        origin, origin_end = UNKNOWN, 0
        for cut in sorted(each for each in cuts if each <= limit):
            while first < cut:
                start, end = offsets[first]
                control = ids[first] in self._control_ids and self._is_control(
                    ids[first], self.text, start, end
                )
                if control:
                    # Whitespace that a control token swallows does not make it the input's.
                    origin, origin_end = rendered.origin_between(*unpadded(self.text, start, end)), 0
                elif end > origin_end:
                    origin, origin_end = rendered.origin_between(start, end), rendered.span_end(start)
                index = bisect_right(forged_ends, start)
                neutralized = index < len(forged) and forged[index].start < end and not control
                last = first + 1 if control else bisect_right(offsets, origin_end, first + 1, cut, key=_END)
                yield TokenSpan(first, last, control, origin, neutralized)
                first = last


def unpadded(text: str, start: int, end: int) -> tuple[int, int]:
    """A range without the whitespace at its ends, unless that is all there is."""
    covered = text[start:end]
    core = covered.strip()
    start += covered.find(core)
    return (start, start + len(core)) if core else (start, end)


def token_ranges(
    offsets: Sequence[tuple[int, int]], spans: Iterable[tuple[int, int]]
) -> list[tuple[int, int]]:
    """The tokens that touch each span, as a start and an end. `offsets` gives each token's characters."""
    return [
        (
            min(bisect_right(offsets, start, key=_END), bisect_left(offsets, start, key=_START)),
            bisect_left(offsets, end, key=_START),
        )
        for start, end in spans
    ]
