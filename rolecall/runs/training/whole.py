"""Tokenizing a draft as one text with `tokenizers`, where stretches would be inexact."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from tokenizers import Encoding

from rolecall.conversation import Conversation
from rolecall.masks import Span
from rolecall.origin import place_and_path
from rolecall.runs.drafting.drafts import Draft
from rolecall.tokens.encoding import token_ranges
from rolecall.tokens.failures import tokenizer_errors

if TYPE_CHECKING:
    from rolecall.template import Template


class Whole(NamedTuple):
    ids: list[int]
    trained: list[Span]
    merging: int | None
    neutralized: str


class _Offsets(Sequence[Span]):
    """Only a few of a row's offsets are looked at, and a list of them all costs a tenth of its time."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding

    def __len__(self) -> int:
        return len(self._encoding)

    def __getitem__(self, index: Any) -> Any:
        return self._encoding.token_to_chars(index)


def tokenize(template: Template, draft: Draft, conversation: Callable[[], Conversation]) -> Whole:
    """Any doubt about a control token goes to the template's own encoder, which renders the row again."""
    stretches = draft.stretches(template.vocabulary)
    text, neutralized = "".join(stretches), ""
    found = None if draft.spells else _plainly(template, text, draft.controls)
    if found is None:
        encoding = template.encode_conversation(conversation(), offsets=True)
        found = encoding.ids, encoding.offsets
        if forged := encoding.neutralized:
            place = place_and_path(forged[0].path)
            neutralized = f"The text of {place} spells {forged[0].token}, which stays ordinary text."
    ids, offsets = found
    starts = [0, *accumulate(map(len, stretches))]
    merging = (message for i, head, message in draft.heads if _straddles(offsets, starts[i] + len(head)))
    return Whole(
        ids, token_ranges(offsets, _in_characters(text, draft.spans)), next(merging, None), neutralized
    )


def _plainly(
    template: Template, text: str, controls: Sequence[int]
) -> tuple[list[int], Sequence[Span]] | None:
    with tokenizer_errors("The tokenizer cannot encode this text"):
        encoding = template.vocabulary.tokenizer.encode(text, add_special_tokens=False)
    ids = encoding.ids
    is_expected = list(filter(template.control_ids.__contains__, ids)) == list(controls)
    return (ids, _Offsets(encoding)) if is_expected else None


def _straddles(offsets: Sequence[Span], position: int) -> bool:
    index = bisect_left(offsets, position, key=itemgetter(0))
    return index > 0 and offsets[index - 1][1] > position


def _in_characters(text: str, spans: list[Span]) -> list[Span]:
    if text.isascii():
        return spans
    data, done, count, edges = text.encode(), 0, 0, []
    for edge in (edge for span in spans for edge in span):
        edges.append(count := count + len(data[done:edge].decode()))
        done = edge
    return list(zip(edges[::2], edges[1::2], strict=True))
