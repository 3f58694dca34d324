"""What a verification found. It is stored and sent as JSON."""

from typing import Literal

from pydantic import BaseModel, computed_field

from rolecall.tokens.excerpt import Excerpt

Kind = Literal["llama.cpp", "Ollama", "vLLM", "SGLang"]
Verdict = Literal["matches", "no-difference-found", "differs"]
Cause = Literal[
    "doubled-bos",
    "missing-bos",
    "template",
    "source",
    "variables",
    "reasoning-effort",
    "continuation",
    "tool-calls",
    "parser",
    "engine",
    "tokenizer",
    "other-model",
    "own-encoder",
    "refused",
    "date",
    "unicode",
    "named-token",
    "rewriting",
]


class ServerDifference(BaseModel, frozen=True):
    """One cause, said once, with the first differing token of the first conversation that shows it."""

    cause: Cause
    fails: bool
    """False for what no template can change: the date, Unicode's forms, a named token, and rewriting."""
    title: str
    detail: str
    remedy: str
    conversations: tuple[str, ...]
    position: int | None = None
    expected: Excerpt | None = None
    found: Excerpt | None = None


class Stops(BaseModel, frozen=True):
    """Only what the server tells. Each stop is given as its text."""

    told: tuple[str, ...]
    missing: tuple[str, ...]
    """The template's stops that the server is known to lack. Any of them fails the verification."""
    extra: tuple[str, ...] = ()
    """The server's stops that the template lacks, and that an export would remove. These fail it too."""
    detail: str


class Verification(BaseModel, frozen=True):
    verdict: Verdict
    """`matches` needs its stops, and a source that is proved the same, as conversations are only a sample."""
    summary: str
    server: Kind
    server_version: str
    model: str
    compared: int
    """How many conversations were compared."""
    differences: tuple[ServerDifference, ...]
    """Those that fail come first."""
    has_same_source: bool = False
    """Whether it told its source, and that is the template's or provably the same program."""
    stops: Stops | None
    parses_user_text: bool | None
    """Whether user text becomes control tokens there. None if that could not be checked."""
    warnings: tuple[str, ...]
    unchecked: tuple[str, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def matches(self) -> bool:
        return self.verdict == "matches"
