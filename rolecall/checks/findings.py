"""What rules find, and the report that gathers it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from rolecall.checks.passages import Passage
from rolecall.checks.probing import Outcome, Span
from rolecall.io.text import visible
from rolecall.render.render_limits import USUAL
from rolecall.tokens.excerpt import Excerpt, covering, excerpt
lazy from rolecall.checks import notebook

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
_LONGEST_QUOTE = 80


class Fix(BaseModel, frozen=True):
    """A remedy that is safe to apply unseen. `changes` are keywords of `Template.replace`."""

    label: str
    changes: dict[str, Any]


class Finding(BaseModel, frozen=True):
    """One thing that a rule found. In `message` and `remedy`, backticks quote exact text.

    `conversation` is the `probe` as a request body, and `span` the characters of its prompt that are at
    fault. `line` is in the named `source`.
    """

    rule: str
    severity: Severity
    subject: str
    message: str
    remedy: str
    probe: str | None = None
    line: int | None = None
    source: str | None = None
    conversation: dict[str, Any] | None = None
    span: Span | None = None
    evidence: Excerpt | None = None
    fix: Fix | None = None

    @property
    def key(self) -> tuple[str, str]:
        """What makes two findings the same, whatever their lines and wording."""
        return self.rule, self.subject

    @property
    def place(self) -> str:
        """Its source, line and probe, in words."""
        source = f"source {self.source}" if self.source not in (None, "default") else ""
        line = f"line {self.line}" if self.line else ""
        return ", ".join(filter(None, [source, line, self.probe and f"probe “{self.probe}”"]))


class Capability(BaseModel, frozen=True):
    """`detail` says in a word or two what happens instead, such as "refused" or "dropped"."""

    name: str
    supported: bool
    detail: str = ""


class Switch(BaseModel, frozen=True):
    """A variable's value, or a marker in a message, that changes the prompt by design.

    In `name` and `effect`, backticks quote exact text. `conversation` is a request body that shows it.
    """

    name: str
    effect: str
    line: int | None = None
    source: str | None = None
    conversation: dict[str, Any]


class Against(NamedTuple):
    """A report's findings beside those of a baseline. One that has become graver is new."""

    new: list[Finding]
    unchanged: list[Finding]
    fixed: list[Finding]


class Report(BaseModel, frozen=True):
    """Findings, gravest first, from running this many `conversations`."""

    findings: tuple[Finding, ...]
    capabilities: tuple[Capability, ...]
    conversations: int
    switches: tuple[Switch, ...] = ()

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "warning"]

    def _repr_html_(self) -> str:
        return notebook.of_report(self)

    def against(self, baseline: Report) -> Against:
        before = {finding.key: SEVERITIES.index(finding.severity) for finding in baseline.findings}
        now = {finding.key for finding in self.findings}
        new = [f for f in self.findings if SEVERITIES.index(f.severity) < before.get(f.key, len(SEVERITIES))]
        unchanged = [finding for finding in self.findings if finding not in new]
        if all(finding.severity == "info" for finding in new):  # Or one of those is likely its cause.
            had = {each.name for each in baseline.capabilities if each.supported} - {"stable prefix"}
            new[:0] = [
                _loss_of(each) for each in self.capabilities if each.name in had and not each.supported
            ]
        return Against(new, unchanged, [finding for finding in baseline.findings if finding.key not in now])


def _loss_of(capability: Capability) -> Finding:
    """Never having supported something is no finding, but ceasing to is."""
    return Finding(
        rule="input-lost",
        severity="warning",
        subject=capability.name,
        message=f"The capability “{capability.name}” of the baseline is lost: {capability.detail}.",
        remedy="Restore it, unless no client needs it.",
    )


@dataclass(frozen=True)
class Found:
    """What a rule yields. Most are repeats, so the evidence is only gathered for those that are kept.

    `at` is the passage that is at fault, or the outcome as a whole. Of those that share a `cause`, one is
    kept: by preference one that is not a mere effect.
    """

    severity: Severity
    subject: str
    message: str
    remedy: str
    at: Passage | Outcome | None = None
    line: int | None = None
    fix: Fix | None = None
    cause: Hashable = None
    is_effect: bool = False
    explained_by: str = ""
    """A pattern for the rule and subject of another finding, if that would make this one needless."""

    @property
    def outcome(self) -> Outcome | None:
        return self.at.outcome if isinstance(self.at, Passage) else self.at

    def overlaps(self, other: Found) -> bool:
        ours, theirs = self.at, other.at
        if not (isinstance(ours, Passage) and isinstance(theirs, Passage)):
            return False
        is_same_prompt = ours.outcome.encoding is theirs.outcome.encoding
        return is_same_prompt and ours.span[0] < theirs.span[1] and theirs.span[0] < ours.span[1]

    def finding(self, rule: str) -> Finding:
        fields = {
            name: getattr(self, name) for name in ("severity", "subject", "message", "remedy", "line", "fix")
        }
        return Finding(rule=rule, **fields | (self._evidence(self.outcome) if self.outcome else {}))

    def _evidence(self, outcome: Outcome) -> dict[str, Any]:
        probe = outcome.probe
        place = {"probe": probe.name, "source": outcome.source, "conversation": probe.conversation.to_json()}
        if not isinstance(self.at, Passage):
            return place
        return place | {
            "line": self.line or self.at.line,
            # A prompt that was rendered in another way is not the one that the conversation gives.
            "span": self.at.span if outcome.options == USUAL else None,
            "evidence": excerpt(outcome.tokens, covering(outcome.tokens, *self.at.span)),
        }


def quoted(text: str | None) -> str:
    """Exact text for a message: short, with its whitespace made visible."""
    if not text:
        return "nothing"
    half = _LONGEST_QUOTE // 2
    short = text if len(text) <= _LONGEST_QUOTE else f"{text[:half]}…{text[-half:]}"
    shown = "".join(c if c.isprintable() and c != "`" else f"\\u{ord(c):04x}" for c in visible(short))
    return f"`{shown}`"
