"""One prompt at a time through fastokens, for as long as that is proven to give the IDs of `tokenizers`."""

from contextlib import suppress
from itertools import count

from rolecall.errors import LoadError
from rolecall.tokens.backends.fast import Fast
from rolecall.tokens.backends.interface import Backend
from rolecall.tokens.backends.proven import CHECKED_ONE_IN, Proven

# `tokenizers` takes 40 times as long, so a spot check gets only a prompt's end, where its new text is.
_CHECKED_CHARACTERS = 1000


class Prompts:
    def __init__(self, backend: Backend) -> None:
        self._proven = backend if isinstance(backend, Proven) else None
        self._count = count()

    def encode(self, text: str) -> list[int] | None:
        """None where it takes `tokenizers`."""
        if self._proven is None:
            return None
        if next(self._count) % CHECKED_ONE_IN == 0:
            with suppress(LoadError):  # The caller meets that error itself.
                self._proven.encode([text[-_CHECKED_CHARACTERS:].encode(errors="replace").decode()])
        current = self._proven.current
        return current.encode_prompt(text) if type(current) is Fast else None
