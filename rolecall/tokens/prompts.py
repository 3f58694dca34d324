"""A prompt's IDs without offsets: through fastokens where that is proven, and with a cache for a long chat.

What is cached follows from a text alone. Who wrote that text is settled afresh for each prompt.
"""

import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, pairwise
from typing import NamedTuple

from cachetools import LRUCache

from rolecall.errors import LoadError
from rolecall.tokens import stretches
from rolecall.tokens.backends.choice import on_cpu
from rolecall.tokens.backends.fast import Fast
from rolecall.tokens.backends.proven import CHECKED_ONE_IN, Proven
from rolecall.tokens.control_set import ControlSet
from rolecall.tokens.piece_offsets import offsets_in
from rolecall.tokens.snapshot import Snapshot
from rolecall.tokens.vocabulary import Vocabulary

# fastokens takes about as long for one turn as a look-up does, so a block of many turns is cached as one.
_BLOCK_CHARACTERS = 12_000
_CACHE_BYTES = 64_000_000
# `tokenizers` takes 40 times as long, so a spot check gets only a text's end.
_CHECKED_CHARACTERS = 1000


class Block(NamedTuple):
    """A text's IDs, its length, and how many of its characters spell control tokens."""

    ids: list[int]
    characters: int
    spelled: int


def _cost(block: Block) -> int:
    return 400 + 4 * block.characters + 40 * len(block.ids)


_lock = threading.Lock()
_cache: LRUCache[tuple[object, ...], Block] = LRUCache(_CACHE_BYTES, _cost)
_notes: LRUCache[int, bool] = LRUCache(10_000)


class Prompts:
    def __init__(self, vocabulary: Vocabulary, snapshot: Snapshot, control: ControlSet) -> None:
        self._tokenizer, self._hash, self._control = vocabulary.tokenizer, snapshot.hash, control
        self._backend, self._count = on_cpu(vocabulary, snapshot), count()
        self._pieces = vocabulary.pieces

    def encode(self, text: str) -> Block:
        """The caller may keep and change its IDs."""
        if len(text) <= _BLOCK_CHARACTERS or not (blocks := list(self._known_start(text))):
            return self._block(text)
        blocks.append(self._block(text[sum(block.characters for block in blocks) :]))
        ids: list[int] = []
        for block in blocks:
            ids += block.ids
        return Block(ids, len(text), sum(block.spelled for block in blocks))

    def with_offsets(self, text: str) -> stretches.Tokenized | None:
        """Ten times as fast as `tokenizers`. None unless fastokens takes it, and its tokens spell it."""
        if (ids := self._through_fastokens(text)) is None:
            return None
        offsets = offsets_in(text, list(map(self._pieces.__getitem__, ids)))
        return stretches.Tokenized(ids, offsets) if offsets else None

    def _known_start(self, text: str) -> Iterator[Block]:
        """Its blocks, as far as it has come before. They are cut from the start, so those of a chat stay.

        Caching a chat that never comes again would slow it by a third. So the first time only leaves a note.
        """
        start, has_come_again = 0, False
        while cut := self._control.boundary_pattern.search(text, start + _BLOCK_CHARACTERS):
            key = (self._hash, self._control.ids, self._backend.name, text[start : cut.start()])
            with _lock:
                block = _cache.get(key)
                if block is None and not (has_come_again := has_come_again or _notes.pop(hash(key), False)):
                    _notes[hash(key)] = True
                    return
            if block is None:
                block = self._block(key[-1])
                with _lock, suppress(ValueError):  # It is larger than the whole cache.
                    _cache[key] = block
            yield block
            start = cut.start()

    def _block(self, text: str) -> Block:
        if (ids := self._through_fastokens(text)) is None:
            cuts = [0, *(each.start() for each in self._control.boundary_pattern.finditer(text)), len(text)]
            parts = [text[start:end] for start, end in pairwise(cuts) if start < end]
            found = stretches.tokenize(self._tokenizer, self._hash, parts, False)
            ids = [token_id for each in found for token_id in each.ids]
        return Block(ids, len(text), self._control.spellings.size_in(text))

    def _through_fastokens(self, text: str) -> list[int] | None:
        if type(proven := self._backend) is not Proven:
            return None
        if next(self._count) % CHECKED_ONE_IN == 0:
            with suppress(LoadError):  # The caller meets that error itself.
                proven.encode([text[-_CHECKED_CHARACTERS:].encode(errors="replace").decode()])
        return proven.current.encode_prompt(text) if type(proven.current) is Fast else None
