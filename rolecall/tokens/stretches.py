"""Tokenizing stretches of a prompt, with a cache: a chat grows by a turn at a time."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from cachetools import LRUCache
from tokenizers import Tokenizer

from rolecall.tokens.failures import tokenizer_errors

_CACHE_BYTES = 64_000_000
LONG = 100_000
"""A stretch of more characters takes `tokenizers` long enough to hold up someone who types in it."""


class Tokenized(NamedTuple):
    """IDs, and the characters that each covers. Offsets cost time, so they may be left out."""

    ids: list[int]
    offsets: Sequence[tuple[int, int]] | None


class Offsets(Sequence[tuple[int, int]]):
    """The offsets of stretches that begin at `shifts`, as those of one text. Each is shifted when read."""

    def __init__(self, shifts: Sequence[int], stretches: Sequence[Tokenized]) -> None:
        self._shifts, self._own = shifts, [each.offsets or () for each in stretches]
        self._firsts = [0, *accumulate(map(len, self._own))]

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, index: Any) -> Any:
        """By an index from the start."""
        number = bisect_right(self._firsts, index) - 1
        (start, end), shift = self._own[number][index - self._firsts[number]], self._shifts[number]
        return start + shift, end + shift

    def __iter__(self) -> Iterator[tuple[int, int]]:
        pairs = zip(self._shifts, self._own, strict=True)
        return iter([(start + shift, end + shift) for shift, own in pairs for start, end in own])


def _cost(entry: tuple[int, Tokenized]) -> int:
    characters, (ids, offsets) = entry
    return 400 + 4 * characters + len(ids) * (160 if offsets else 40)


_lock = threading.Lock()
_cache: LRUCache[tuple[str, str], tuple[int, Tokenized]] = LRUCache(_CACHE_BYTES, _cost)
_have_had_long: set[str] = set()


def tokenize(
    tokenizer: Tokenizer,
    key: str,
    texts: Sequence[str],
    offsets: bool,
    quickly: Callable[[str], Tokenized | None] | None = None,
) -> list[Tokenized]:
    """Each text as the tokenizer encodes it. `key` is the hash of that tokenizer's snapshot.

    `quickly` is tried on a `LONG` text, but not in the first call that has one: it takes a second to load.
    """
    known: dict[str, Tokenized] = {}
    missing = []
    with _lock:
        for text in dict.fromkeys(texts):
            entry = _cache.get((key, text))
            if entry is None or (offsets and entry[1].offsets is None):
                missing.append(text)
            else:
                known[text] = entry[1]
    if quickly and (long := [text for text in missing if len(text) > LONG]):
        if key in _have_had_long:
            known |= {text: found for text in long if (found := quickly(text))}
            missing = [text for text in missing if text not in known]
        _have_had_long.add(key)
    if missing:
        known.update(zip(missing, _encode(tokenizer, missing, offsets), strict=True))
        with _lock:
            for text in missing:
                if _cost(entry := (len(text), known[text])) <= _CACHE_BYTES // 2:
                    _cache[key, text] = entry
    return [known[text] for text in texts]


def _encode(tokenizer: Tokenizer, texts: list[str], offsets: bool) -> list[Tokenized]:
    encode = tokenizer.encode_batch if offsets else tokenizer.encode_batch_fast
    with tokenizer_errors("The tokenizer cannot encode this text"):
        found = encode(texts, add_special_tokens=False)
    return [Tokenized(encoding.ids, encoding.offsets if offsets else None) for encoding in found]
