"""Tokenizing drafts through a back end, which gets their ordinary text and gives no offsets.

Offsets come from the pieces' lengths in bytes. A draft for which those do not add up is handed back.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rolecall.runs.drafting.drafts import Draft, size_of
from rolecall.runs.training.splitting import Splitting
from rolecall.tokens.backends import Backend, Ragged
from rolecall.tokens.ragged import Indices, offsets_of, runs_from
from rolecall.tokens.vocabulary import Vocabulary


class Tokenized(NamedTuple):
    """`trained` has a draft's index, a start and an end for each trained range of its tokens.

    `merging` maps a draft to a reply whose prompt has other IDs. The IDs of `inexact` drafts are void.
    """

    tokens: Ragged
    trained: Indices
    merging: dict[int, int]
    inexact: set[int]

    @classmethod
    def empty(cls) -> Tokenized:
        return cls(Ragged.of([]), np.zeros((0, 3), np.int64), {}, set())


class Stretches:
    def __init__(self, vocabulary: Vocabulary, backend: Backend, splitting: Splitting) -> None:
        self._pieces, self._backend = vocabulary.pieces, backend
        self._spaced, self._only_merges = list(splitting.spaced), splitting.only_merges
        # The last entry stands for all IDs past the size, which a vocabulary with gaps has.
        self._sizes = np.append(np.full(vocabulary.size, -1, np.int32), np.int32(0))
        self._sizes[list(splitting.sizes)] = list(splitting.sizes.values())
        self._is_doubtful = np.zeros(len(self._sizes), np.bool_)
        self._is_doubtful.put([*splitting.doubtful, vocabulary.size], True, mode="clip")

    @cached_property
    def _surplus(self) -> Indices:
        """SentencePiece puts a space before a text, though some only if it does not start with one."""
        texts = ["a", " a"]
        found = zip(texts, self._backend.encode(texts).to_lists(), strict=True)
        return _array([sum(len(self._pieces[i]) for i in ids) - len(text) for text, ids in found])

    def tokenize(self, drafts: Sequence[Draft]) -> Tokenized:
        """The drafts are as `Splitting.cut` gives them."""
        if not drafts:
            return Tokenized.empty()
        texts = list(chain.from_iterable([draft.texts for draft in drafts]))
        heads = [(index, *head) for index, draft in enumerate(drafts) for head in draft.heads]
        alone = [] if self._only_merges else [head[2] for head in heads]
        distinct: dict[str, int] = {}
        picked = _array([distinct.setdefault(t, len(distinct)) for t in (*texts, *alone)])
        picked, picked_heads = np.split(picked, [len(texts)])
        encoded = self._backend.encode(list(distinct))

        controls = _array(list(chain.from_iterable([(*draft.controls, -1) for draft in drafts])))
        parts = _interleaved(encoded, picked, controls)
        edges = self._edges(parts, texts, controls)
        firsts = offsets_of(_array([len(draft.texts) for draft in drafts]))
        tokens = Ragged(parts.ids, parts.offsets[2 * firsts])

        given = _array(list(chain.from_iterable([draft.sizes for draft in drafts])))
        wrong = (np.diff(edges[parts.offsets])[::2] != given) | self._doubted(encoded)[picked]
        inexact = set((np.searchsorted(firsts, np.flatnonzero(wrong), "right") - 1).tolist())
        within = _array([firsts[index] + text for index, text, _, _ in heads])
        if self._only_merges:
            ends = edges[parts.offsets[2 * within]] + _array([size_of(head[2]) for head in heads])
            ends += np.isin(controls[within - 1], self._spaced)
            other = np.flatnonzero(edges.take(np.searchsorted(edges, ends), mode="clip") != ends).tolist()
        else:
            other = _differing(encoded, picked_heads, picked[within])
        merging = {heads[i][0]: heads[i][3] for i in other[::-1] if heads[i][0] not in inexact}
        trained = _trained(drafts, tokens, edges)
        return Tokenized(tokens, trained[~np.isin(trained[:, 0], list(inexact))], merging, inexact)

    def _edges(self, parts: Ragged, texts: Sequence[str], controls: Indices) -> Indices:
        """Token `i` covers the bytes from `edges[i]` to `edges[i + 1]`."""
        sizes = self._sizes_of(parts.ids)
        if self._surplus.any():
            surplus = self._surplus[_array([text.startswith(" ") for text in texts])]
            surplus[1:][np.isin(controls[:-1], self._spaced)] = 0
            filled = parts.lengths[::2] > 0
            sizes[parts.offsets[:-1:2][filled]] -= surplus[filled]
        return offsets_of(sizes)

    def _doubted(self, encoded: Ragged) -> NDArray[np.bool_]:
        """Which texts gave a doubtful token."""
        doubted = np.zeros(len(encoded.lengths), np.bool_)
        found = np.flatnonzero(self._is_doubtful.take(encoded.ids, mode="clip"))
        doubted[np.searchsorted(encoded.offsets, found, "right") - 1] = True
        return doubted

    def _sizes_of(self, ids: NDArray[np.int32]) -> NDArray[np.int32]:
        sizes = self._sizes.take(ids, mode="clip")
        places = np.flatnonzero(sizes < 0)
        if unknown := list(set(ids[places].tolist())):
            self._sizes[unknown] = self._pieces.sizes(unknown)
            sizes[places] = self._sizes[ids[places]]
        return sizes


def _interleaved(encoded: Ragged, picked: Indices, controls: Indices) -> Ragged:
    """Each picked text followed by its control token, or by an empty list where that is -1."""
    distinct, where = np.unique(controls, return_inverse=True)
    lists = encoded.followed_by(Ragged.of([[each] if each >= 0 else [] for each in distinct.tolist()]))
    return lists.take(np.column_stack([picked, where + len(encoded.lengths)]).ravel())


def _differing(encoded: Ragged, heads: Indices, texts: Indices) -> list[int]:
    """Which of these heads have IDs that their text does not start with."""
    lengths = encoded.lengths
    compared = np.minimum(lengths[heads], lengths[texts])
    ours, theirs = (encoded.ids[runs_from(encoded.offsets[each], compared)] for each in (heads, texts))
    owners = np.repeat(np.arange(len(heads)), compared)
    return sorted({*owners[ours != theirs].tolist(), *np.flatnonzero(compared < lengths[heads]).tolist()})


def _trained(drafts: Sequence[Draft], tokens: Ragged, edges: Indices) -> Indices:
    spans = np.array([(i, *span) for i, draft in enumerate(drafts) for span in draft.spans], np.int64)
    index, start, end = spans.reshape(-1, 3).T
    first = tokens.offsets[index]
    start, end = start + edges[first], end + edges[first]
    opening = np.minimum(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, start))
    return np.column_stack([index, np.maximum(opening - first, 0), np.searchsorted(edges, end) - first])


def _array(values: list[int]) -> Indices:
    return np.array(values, np.int64)
