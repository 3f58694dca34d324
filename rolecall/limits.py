"""The limits on input. Each is an environment variable, read when it is checked."""

import os
from dataclasses import dataclass
from functools import cached_property

from rolecall.errors import FieldError, LimitError

_KB = 1000
_MB = 1000 * _KB


@dataclass(frozen=True)
class Limit:
    """One limit: its setting, its default, and the words for refusing what passes it."""

    setting: str
    default: float
    unit: str
    subject: str

    @property
    def value(self) -> float:
        # `os.environ` raises inside for an unset variable, which was a tenth of a short prompt's time.
        if self._key not in os.environ._data or not (text := os.environ.get(self.setting)):  # type: ignore[attr-defined]
            return self.default
        try:
            return float(text)
        except ValueError:
            raise FieldError(f"{self.setting} must be a number of {self.unit}, not {text!r}.") from None

    @cached_property
    def _key(self) -> str:
        return os.environ.encodekey(self.setting)

    def check(self, amount: float) -> None:
        if amount > self.value:
            raise self.error()

    def error(self) -> LimitError:
        return LimitError(f"{self.subject} is over the limit of {self} ({self.setting}).")

    def __str__(self) -> str:
        value = self.value
        if self.unit == "bytes":
            for size, name in ((1000 * _MB, "GB"), (_MB, "MB"), (_KB, "kB")):
                if value >= size:
                    return f"{value / size:g} {name}"
        return f"{value:,g} {self.unit.removesuffix('s') if value == 1 else self.unit}"


SOURCE = Limit("ROLECALL_MAX_SOURCE_BYTES", 256 * _KB, "bytes", "The template source")
CONVERSATION = Limit("ROLECALL_MAX_CONVERSATION_BYTES", 4 * _MB, "bytes", "The conversation")
PLAYGROUND = Limit("ROLECALL_MAX_PLAYGROUND_BYTES", 2 * _MB, "bytes", "The playground's input")
MESSAGES = Limit("ROLECALL_MAX_MESSAGES", 10_000, "messages", "The conversation's length")
NESTING = Limit("ROLECALL_MAX_NESTING", 64, "levels", "The conversation's nesting")
RENDER_TIME = Limit("ROLECALL_MAX_RENDER_SECONDS", 5, "seconds", "The CPU time to render")
RENDER_MEMORY = Limit("ROLECALL_MAX_RENDER_MEMORY_BYTES", 1000 * _MB, "bytes", "The memory to render")
OUTPUT = Limit("ROLECALL_MAX_OUTPUT_BYTES", 16 * _MB, "bytes", "The text that the template builds")
TOKENIZER = Limit("ROLECALL_MAX_TOKENIZER_BYTES", 128 * _MB, "bytes", "The size of the model's files")
TOKENIZER_MEMORY = Limit(
    "ROLECALL_MAX_TOKENIZER_MEMORY_BYTES", 2000 * _MB, "bytes", "The memory to build a tokenizer"
)
TOKENIZER_TIME = Limit("ROLECALL_MAX_TOKENIZER_SECONDS", 300, "seconds", "The time to build a tokenizer")
BUNDLE = Limit("ROLECALL_MAX_BUNDLE_BYTES", 256 * _MB, "bytes", "The bundle file")
DATASET = Limit("ROLECALL_MAX_DATASET_BYTES", 2000 * _MB, "bytes", "The dataset file")
UNPACKED = Limit("ROLECALL_MAX_UNPACKED_BYTES", 20_000 * _MB, "bytes", "The unpacked dataset")
EXPANSION = Limit("ROLECALL_MAX_GZIP_EXPANSION", 200, "times", "The growth of a gzipped dataset")
OPENING = Limit("ROLECALL_MAX_OPENING_SECONDS", 60, "seconds", "The time to find a dataset's first rows")
PARQUET_MEMORY = Limit("ROLECALL_MAX_PARQUET_MEMORY_BYTES", 1000 * _MB, "bytes", "The memory to read Parquet")
PROMPTS = Limit("ROLECALL_MAX_PROMPTS", 1000, "prompts", "The size of the model run")
REPLY = Limit("ROLECALL_MAX_REPLY_TOKENS", 8192, "tokens", "The length of a generated reply")

ALL = (
    SOURCE,
    CONVERSATION,
    PLAYGROUND,
    MESSAGES,
    NESTING,
    RENDER_TIME,
    RENDER_MEMORY,
    OUTPUT,
    TOKENIZER,
    TOKENIZER_MEMORY,
    TOKENIZER_TIME,
    BUNDLE,
    DATASET,
    UNPACKED,
    EXPANSION,
    OPENING,
    PARQUET_MEMORY,
    PROMPTS,
    REPLY,
)
