"""What a model run found. It is stored and sent as JSON."""

from typing import Literal

from pydantic import BaseModel

from rolecall.replies.reply import ProblemKind
from rolecall.tokens.excerpt import ShownToken

Ending = Literal["stop-id", "stop-string", "limit", "context", "error"]


class Reply(BaseModel, frozen=True):
    """What the model wrote. `ids` and `tokens` include the stop, and `text` does not."""

    ids: tuple[int, ...] = ()
    tokens: tuple[ShownToken, ...] = ()
    """Each is of the kind `control` or `assistant`. Those that leaked are marked."""
    text: str = ""
    ending: Ending
    why: str
    """The ending, or the error, as a sentence in which backticks quote."""
    stop: int | str | None = None
    prompt_tokens: int = 0
    leaked: tuple[str, ...] = ()
    """The control tokens in it that a reply should not hold."""
    runs_on: bool = False
    """It passed the end of its turn."""
    cut: bool = False
    """Its stop is ordinary text, which the template does not write between turns."""
    missed_stop: int | str | None = None
    """The token or text with which the model seems to have ended it, though that is not a stop."""

    @property
    def stopped(self) -> bool:
        """Whether a stop ended it, at the end of its own turn."""
        return self.stop is not None and not (self.runs_on or self.cut)


class Problem(BaseModel, frozen=True):
    """What the parser did not understand. `text` is that part of the reply, shortened."""

    kind: ProblemKind
    message: str
    text: str


class Call(BaseModel, frozen=True):
    """A tool call. `arguments` is their JSON, shortened, for showing."""

    name: str
    arguments: str
    fits: bool | None
    """Whether the prompt has this tool, and the arguments fit its schema. None if that cannot be told."""
    why: str
    """Empty if it fits."""


class Parsed(BaseModel, frozen=True):
    """What the parser made of a reply. It parses if there are no `problems`."""

    problems: tuple[Problem, ...]
    calls: tuple[Call, ...]


class Likelihood(BaseModel, frozen=True):
    """The natural logarithm of the probability of a whole reference reply, with its stop."""

    log_probability: float
    tokens: int


class Outcome(BaseModel, frozen=True):
    """One prompt under one template."""

    reply: Reply
    likelihood: Likelihood | None = None
    unscored: str = ""
    """Why a reference reply has no likelihood."""
    parsed: Parsed | None = None
    """None if there is no reply, and in a report from before replies were parsed."""

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self.parsed.problems if self.parsed else ()

    @property
    def fits(self) -> list[bool | None]:
        return [call.fits for call in self.parsed.calls] if self.parsed else []


class Result(BaseModel, frozen=True):
    """One prompt. `question` and `reference` are shortened, for showing."""

    name: str
    question: str
    reference: str | None
    outcome: Outcome
    against: Outcome | None = None

    @property
    def is_compared(self) -> bool:
        """Whether it got a reply under each of two templates. A prompt that was refused has none."""
        return self.against is not None and "error" not in (
            self.outcome.reply.ending,
            self.against.reply.ending,
        )

    @property
    def differs(self) -> bool:
        ours, theirs = self.outcome.reply, self.against.reply if self.against else self.outcome.reply
        return self.is_compared and (ours.text, ours.why) != (theirs.text, theirs.why)


class Suggestion(BaseModel, frozen=True):
    """A stop ID or stop string to add, and how many replies the model ended with it."""

    stop: int | str
    text: str
    replies: int
    message: str


class Parsing(BaseModel, frozen=True):
    """How many replies parse, and how many of their calls fit their tool's schema."""

    parsed: int
    unparsed: int
    problems: dict[str, int]
    """How many replies have a problem of each kind."""
    fitting: int
    unfitting: int
    unchecked: int
    """The calls that had no schema, or one that could not be applied."""

    @property
    def checked(self) -> int:
        return self.fitting + self.unfitting


class Tally(BaseModel, frozen=True):
    """One template's replies, counted. `replies` leaves out the `errors`."""

    replies: int
    errors: int
    stopped: int
    at_limit: int
    leaking: int
    running_on: int
    cut: int
    endings: dict[str, int]
    """How many replies have each `why`."""
    leaked: dict[str, int]
    """How many replies hold each token."""
    log_probability: float | None
    """The mean over the reference replies."""
    suggestion: Suggestion | None
    parsing: Parsing | None = None
    """None in a report from before replies were parsed."""


class Paired(BaseModel, frozen=True):
    """A mean under each template, over the distinct prompts that have a value under both."""

    pairs: int
    value: float
    against: float
    difference: float
    interval: tuple[float, float] | None
    """At 95%, for the difference. None when there are too few pairs for one."""
    message: str


class Evaluation(BaseModel, frozen=True):
    """Evidence for a reviewer. Nothing in it is a verdict."""

    summary: str
    model: str
    device: str
    """`cpu`, `cuda` with the card's name, or the kind of server."""
    max_tokens: int
    batch_size: int
    """As it was at the end, after any halving."""
    seconds: float
    tally: Tally
    against: Tally | None = None
    stop_rate: Paired | None = None
    parse_rate: Paired | None = None
    fit_rate: Paired | None = None
    """The share of replies in which every checked call fits, where both replies have such a call."""
    likelihood: Paired | None = None
    notes: tuple[str, ...] = ()
    results: tuple[Result, ...]
