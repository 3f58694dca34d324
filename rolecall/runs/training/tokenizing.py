"""Drafts to IDs and masks: in stretches through the back end where that is exact, and otherwise whole."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rolecall.conversation import Conversation
from rolecall.errors import RolecallError
from rolecall.runs.drafting.drafts import MERGES, Draft
from rolecall.runs.flags import Flag
from rolecall.runs.training import whole
from rolecall.runs.training.splitting import Splitting
from rolecall.runs.training.stretches import Stretches, Tokenized
from rolecall.template import Template
from rolecall.tokens.backends import Backend, Ragged
from rolecall.tokens.ragged import Indices, runs_from

Flagger = Callable[[int, Flag, str], None]
"""Takes a draft's index, and what is wrong with it."""


class Masked(NamedTuple):
    """Lists of IDs, their mask, and the list of each draft that has not failed."""

    tokens: Ragged
    mask: NDArray[np.int8]
    sources: Indices

    def of(self, drafts: Sequence[int]) -> tuple[Ragged, NDArray[np.int8]]:
        tokens, order = self.tokens, self.sources[np.array(drafts, np.int64)]
        if np.array_equal(order, np.arange(len(tokens.offsets) - 1)):
            return tokens, self.mask
        return tokens.take(order), self.mask[runs_from(tokens.offsets[order], tokens.lengths[order])]


class DraftTokenizer:
    def __init__(self, template: Template, backend: Backend) -> None:
        self._template, self._splitting = template, Splitting(template)
        self._stretches = Stretches(template.vocabulary, backend, self._splitting)

    def tokenize(
        self, drafts: Sequence[Draft], conversation: Callable[[int], Conversation], flag: Flagger
    ) -> Masked:
        split, found = self._in_stretches(drafts)
        sources = np.full(len(drafts), -1, np.int64)
        sources[split] = np.arange(len(split))
        sources[[split[index] for index in found.inexact]] = -1
        for index, message in found.merging.items():
            if self._splitting.is_changed(drafts[split[index]]):  # Only its true offsets can tell.
                sources[split[index]] = -1
            else:
                flag(split[index], "serving", MERGES.format(message + 1))
        lists: list[list[int]] = []
        trained = found.trained.tolist()
        for index in np.flatnonzero(sources < 0).tolist():
            if result := self._whole(drafts[index], partial(conversation, index), partial(flag, index)):
                sources[index] = source = len(split) + len(lists)
                lists.append(result.ids)
                trained += [(source, *each) for each in result.trained]
        tokens = found.tokens.followed_by(Ragged.of(lists)) if lists else found.tokens
        return Masked(tokens, _mask(tokens, trained), sources)

    def _in_stretches(self, drafts: Sequence[Draft]) -> tuple[list[int], Tokenized]:
        cut = {index: each for index, each in enumerate(map(self._splitting.cut, drafts)) if each}
        try:
            return list(cut), self._stretches.tokenize(list(cut.values()))
        except RolecallError:  # One text fails them all, so each is tried alone.
            return [], Tokenized.empty()

    def _whole(
        self, draft: Draft, conversation: Callable[[], Conversation], flag: Callable[[Flag, str], None]
    ) -> whole.Whole | None:
        try:
            result = whole.tokenize(self._template, draft, conversation)
        except RolecallError as error:
            flag("failed", str(error))
            return None
        if result.neutralized:
            flag("neutralized", result.neutralized)
        if result.merging is not None:
            flag("serving", MERGES.format(result.merging + 1))
        return result


def _mask(tokens: Ragged, trained: Iterable[Sequence[int]]) -> NDArray[np.int8]:
    mask, offsets = np.zeros(len(tokens.ids), np.int8), tokens.offsets.tolist()
    for index, start, end in trained:
        mask[offsets[index] + start : offsets[index] + end] = 1
    return mask
