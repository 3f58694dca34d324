"""What the template writes for a reply cannot be read back.

Two different messages come out alike, or nothing marks where a part ends. No parser can then tell what the
model meant, so its reasoning or its calls reach the client as text.

Bad:
    {{- m.reasoning_content + ' ' }}

Good:
    {{- '<think>' + m.reasoning_content + '</think>' }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Trial
from rolecall.replies.model import ReplyFormat

_PROBES = {"text": "ends with a reply", "reasoning": "reasoning", "parallel calls": "parallel calls"}
_CAUSES = {
    "text": "^input-(lost|altered|repeated)",
    "reasoning": "^input-(altered|repeated) reasoning",
    "text beside a call": "^input-repeated",
}
_CAUSE_OF_CALLS = (
    "^(value-unescaped|argument-flattened|tool-call-malformed|empty-list-written|input-.* argument)"
)


def check(trial: Trial) -> Iterator[Found]:
    """Parts that rest on an unreadable one add nothing to it, so only the first is reported."""
    form = trial.reply_format
    unsupported = form.unsupported | dict(_ambiguities(form)) if form and trial.plain_reply else {}
    for part, reason in sorted(unsupported.items(), key=lambda pair: pair[0] != "text")[:1]:
        yield Found(
            "warning",
            part,
            f"A reply's {part} cannot be read back. {reason.replace('`', '')}",
            "Write each part between markers of its own. If it can be read, author the reply format.",
            trial.outcome(_PROBES.get(part, "tool call")),
            explained_by=_CAUSES.get(part, _CAUSE_OF_CALLS),
        )


def _ambiguities(form: ReplyFormat) -> Iterator[tuple[str, str]]:
    """A tag in a value is rare. Mere punctuation is not."""
    pairs = form.calls.pairs if form.calls else None
    if pairs and (pairs.string or pairs.values == "raw"):
        head, _, close = (pairs.string or pairs.pattern).partition("{value}")
        if not set("<[") & set(gap := close + pairs.separator + head):
            yield "arguments", f"A string is not escaped, so one that holds {gap!r} reads as two arguments."
