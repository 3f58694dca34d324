"""What every back end takes and gives."""

from collections.abc import Sequence
from typing import Protocol

from rolecall.tokens.ragged import Ragged


class Backend(Protocol):
    @property
    def name(self) -> str:
        """Such as `tokenizers`."""

    @property
    def device(self) -> str:
        """`cpu`, or a GPU's name."""

    @property
    def notes(self) -> Sequence[str]:
        """Why a faster back end was passed over, or had to hand work back so far."""

    def encode(self, texts: Sequence[str]) -> Ragged:
        """What `tokenizers` gives each text, adding no special tokens."""
