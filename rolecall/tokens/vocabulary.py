"""A loaded tokenizer: its tokens, their text, and a bounded cache of loaded ones."""

import heapq
import os
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from cachetools import LRUCache
from tokenizers import AddedToken, Tokenizer

from rolecall.errors import LoadError
from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.pieces import Pieces
from rolecall.tokens.snapshot import Snapshot

CACHE_SETTING = "ROLECALL_CACHED_TOKENIZERS"
CACHE_DEFAULT = 8
_MAX_ID = 2**32 - 1


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self.leading_ids, self.trailing_ids = _added_by_default(tokenizer)
        # The post-processor would trim offsets, and its tokens are never wanted in a rendered prompt.
        tokenizer.post_processor = None
        self.tokenizer = tokenizer
        self.added: Mapping[int, AddedToken] = tokenizer.get_added_tokens_decoder()
        self.added_texts = {i: (str(token.content), bool(token.special)) for i, token in self.added.items()}
        self.control_sets: dict[frozenset[int], Any] = {}
        self.pieces = Pieces(tokenizer, dict(self.added))
        self.size: int = max(
            tokenizer.get_vocab_size(with_added_tokens=False), max(self.added, default=0) + 1
        )

    def __contains__(self, token_id: int) -> bool:
        return 0 <= token_id <= _MAX_ID and self.tokenizer.id_to_token(token_id) is not None

    def text(self, token_id: int) -> str | None:
        """A token as people write it, with `\\xf0` for part of a character. None if there is no such ID."""
        if token_id in self.added:
            return self.added_texts[token_id][0]
        is_known = token_id in self.pieces or token_id in self
        return self.pieces[token_id].decode(errors="backslashreplace") if is_known else None

    def id_of(self, text: str) -> int | None:
        """The one token that has this text or this spelling in the vocabulary, if there is one."""
        spelled: int | None = self.tokenizer.token_to_id(text)
        if spelled is not None:
            return spelled
        ids = []
        with suppress(LoadError), tokenizer_errors("A text that cannot be encoded is no token"):
            ids = self.tokenizer.encode(text, add_special_tokens=False).ids
        return next((token_id for token_id in ids if self.text(token_id) == text), None)

    def search(self, query: str, limit: int = 20) -> list[int]:
        """Tokens by ID or by text: exact matches, then added tokens, then the shortest."""
        number = query.strip()
        by_id = [int(number)] if number.isdecimal() and len(number) < 12 and int(number) in self else []
        wanted = query.casefold()
        texts = enumerate(self._folded_texts) if query else ((i, "") for i in self.added)
        ranked = (
            (text != wanted or self.text(i) != query, i not in self.added, len(text), i)
            for i, text in texts
            if wanted in text
        )
        return list(dict.fromkeys(by_id + [rank[-1] for rank in heapq.nsmallest(limit, ranked)]))[:limit]

    @cached_property
    def ids_by_piece(self) -> dict[bytes, int]:
        """Of the tokens that are one byte or not whole characters. Any bytes can be spelled with them."""
        pieces = ((self.pieces[each], each) for each in range(self.size) if each in self)
        return {
            piece: each
            for piece, each in pieces
            if len(piece) == 1 or "\ufffd" in piece.decode(errors="replace")
        }

    @cached_property
    def _folded_texts(self) -> list[str]:
        return [(self.text(token_id) or "").casefold() for token_id in range(self.size)]


def _added_by_default(tokenizer: Tokenizer) -> tuple[list[int], list[int]]:
    encoding = tokenizer.encode("a")
    own = [index for index, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
    return (encoding.ids[: own[0]], encoding.ids[own[-1] + 1 :]) if own else ([], [])


_lock = threading.Lock()
_loading: weakref.WeakValueDictionary[str, _Loading] = weakref.WeakValueDictionary()
_in_use: weakref.WeakValueDictionary[str, Vocabulary] = weakref.WeakValueDictionary()
_recent: LRUCache[str, Vocabulary] = LRUCache(max(1, int(os.environ.get(CACHE_SETTING) or CACHE_DEFAULT)))


class _Loading:
    """One lock per snapshot, so that a slow load is done once and holds up no other tokenizer."""

    def __init__(self) -> None:
        self.lock = threading.Lock()


def vocabulary_of(snapshot: Snapshot) -> Vocabulary:
    with _lock:
        loading = _loading.setdefault(snapshot.hash, _Loading())
    with loading.lock:
        vocabulary = _in_use.get(snapshot.hash)
        return remember(snapshot, _load(snapshot) if vocabulary is None else vocabulary)


def remember(snapshot: Snapshot, vocabulary: Vocabulary) -> Vocabulary:
    with _lock:
        kept = _recent[snapshot.hash] = _in_use.setdefault(snapshot.hash, vocabulary)
    return kept


def _load(snapshot: Snapshot) -> Vocabulary:
    data = snapshot.read()
    with tokenizer_errors("The tokenizer cannot be loaded"):
        return Vocabulary(Tokenizer.from_buffer(data))
