"""Where a tokenizer lets a text be cut, and when its pieces' lengths in bytes give the offsets.

Lengths that add up only prove that if no piece can be too long, since another could be too short.
"""

import unicodedata
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from tokenizers.models import BPE

from rolecall.runs.drafting.drafts import Draft, size_of
from rolecall.tokens.boundaries import boundaries
from rolecall.tokens.steps import Step, normalizer_steps, pre_tokenizer_steps
from rolecall.tokens.vocabulary import Vocabulary

if TYPE_CHECKING:
    from rolecall.template import Template

_IS_NFC = partial(unicodedata.is_normalized, "NFC")
_NFC = partial(unicodedata.normalize, "NFC")


class Splitting:
    """`sizes` has the bytes of each control token that a text can be cut at.

    A `spaced` one is matched after SentencePiece's normalizer: it takes the space before it along, and the
    text after it is given no new one. A `doubtful` token may stand for other bytes than its piece has.
    With `only_merges`, the start of a text has the IDs that it has alone, unless a token spans its end.
    """

    def __init__(self, template: Template) -> None:
        vocabulary, controls = template.vocabulary, template.control_ids
        normalizers = normalizer_steps(vocabulary.tokenizer)
        steps, added = normalizers + pre_tokenizer_steps(vocabulary.tokenizer), vocabulary.added
        kinds = [step["type"] for step in steps]
        self._is_possible = all(map(_keeps_bytes, steps)) and not any(t.single_word for t in added.values())
        self._space: int | None = vocabulary.tokenizer.token_to_id("▁")
        model = vocabulary.tokenizer.model
        self.only_merges = steps == normalizers and isinstance(model, BPE) and not model.ignore_merges
        self._vocabulary, self._composes = vocabulary, "NFC" in kinds
        normalized = _apart(vocabulary, [i for i in controls if i in added and added[i].normalized])
        inner_spaces = any("▁" in text for text, _ in vocabulary.added_texts.values())
        self.spaced = frozenset(normalized if kinds == ["Prepend", "Replace"] and not inner_spaces else ())
        cuts = [*boundaries(vocabulary, controls).values(), *(self.spaced if normalizers else normalized)]
        self.sizes = {i: size_of(added[i].content) + (i in self.spaced) for i in cuts if not added[i].rstrip}
        self.doubtful = {*controls, *_unmeasurable(vocabulary, "Prepend" in kinds or "Metaspace" in kinds)}

    def cut(self, draft: Draft) -> Draft | None:
        """The draft with the texts that a back end is to get, or None if it has to be tokenized whole."""
        if draft.spells or not self._is_possible or not self.sizes.keys() >= set(draft.controls):
            return None
        if self.is_changed(draft):
            return self._composed(draft)
        return self._unspaced(self._without_last_space(draft)) if self.spaced else draft

    def is_changed(self, draft: Draft) -> bool:
        """Whether the tokenizer's NFC changes its text."""
        return self._composes and not all(map(_IS_NFC, draft.texts))

    def _composed(self, draft: Draft) -> Draft | None:
        """With the sizes and positions that it has in NFC, unless that joins characters across a position."""
        composed = draft._replace(texts=list(map(_NFC, draft.texts)))
        data = "".join(draft.stretches(self._vocabulary)).encode()
        edges = [0, *(edge for span in draft.spans for edge in span), len(data)]
        parts = [_NFC(data[start:end].decode()) for start, end in pairwise(edges)]
        if "".join(parts) != "".join(composed.stretches(self._vocabulary)):
            return None
        if not all(composed.texts[index].startswith(head) for index, head, _ in draft.heads):
            return None
        ends = list(accumulate(map(size_of, parts[:-1])))
        spans = list(zip(ends[::2], ends[1::2], strict=True))
        # The back end gets the texts as they are, since its Unicode may be older than Python's.
        return draft._replace(sizes=list(map(size_of, composed.texts)), spans=spans)

    def _without_last_space(self, draft: Draft) -> Draft:
        """No text gives just one space, so one that follows a spaced token at the end is placed as an ID."""
        if self._space is None or draft.texts[-1] != " " or self.spaced.isdisjoint(draft.controls[-1:]):
            return draft
        texts, sizes = [*draft.texts[:-1], "", ""], [*draft.sizes[:-1], 0, 0]
        return draft._replace(texts=texts, sizes=sizes, controls=[*draft.controls, self._space])

    def _unspaced(self, draft: Draft) -> Draft | None:
        """Without the spaces around spaced tokens. The normalizer puts the one after each back."""
        marks = [0, *(int(each in self.spaced) for each in draft.controls), 0]
        texts, sizes = [], []
        for text, size, (front, back) in zip(draft.texts, draft.sizes, pairwise(marks), strict=True):
            inner = text[front : len(text) - back]
            if (text or back) and not (inner and text == " " * front + inner + " " * back):
                return None
            texts.append(inner)
            sizes.append(size - back)
        heads = [(i, head[marks[i] :], message) for i, head, message in draft.heads]
        return draft._replace(texts=texts, sizes=sizes, heads=heads) if all(h[1] for h in heads) else None


def _apart(vocabulary: Vocabulary, ids: list[int]) -> list[int]:
    """Those that no added token can overlap, so that it does not matter which is looked for first."""
    texts = sorted(text for text, _ in vocabulary.added_texts.values())
    firsts, later = {text[:1] for text in texts}, {each for text in texts for each in text[1:]}
    if firsts & later or " " in firsts | later:
        return []
    if any(after.startswith(text) for text, after in pairwise(texts)):
        return []
    return [each for each in ids if not vocabulary.added[each].lstrip]


def _unmeasurable(vocabulary: Vocabulary, prepends: bool) -> Iterator[int]:
    """Added tokens that swallow spaces or are followed by a new one, and the unknown-token."""
    yield from (i for i, token in vocabulary.added.items() if prepends or token.lstrip or token.rstrip)
    name = getattr(vocabulary.tokenizer.model, "unk_token", None)
    if name and (unknown := vocabulary.tokenizer.token_to_id(name)) is not None:
        yield unknown


def _keeps_bytes(step: Step) -> bool:
    """Whether it changes no length, except by a space at the start of every stretch."""
    match step:
        case {"type": "NFC" | "Digits"} | {"type": "ByteLevel", "add_prefix_space": False}:
            return True
        case {"type": "Prepend", "prepend": "▁"}:
            return True
        case {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}:
            return True
        case {"type": "Metaspace", "prepend_scheme": "always" | "never"}:
            return True
        case {"type": "Split" | "Punctuation", "behavior": behavior}:
            return bool(behavior != "Removed")
    return False
