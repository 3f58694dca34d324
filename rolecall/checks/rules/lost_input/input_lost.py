"""Part of the input never reaches the model, and nothing says so.

The model answers without it, and the caller cannot tell. A template that has no use for something
should refuse it with `raise_exception`. A feature that the template makes no attempt at, such as tools or
the developer role, shows only among the capabilities. A case is reported for all that would leave its
row out of a dataset, which includes such a feature, a document or an image, and for the keywords that a
tool's schema loses.

Bad:
    {%- for m in messages if m.role != 'system' %}

Good:
    {%- for m in messages %}
"""

import re
from collections.abc import Iterator
from functools import partial

from rolecall.checks.rules import Found, Outcome, Passage, Severity, Trial, quoted
from rolecall.conversation import Conversation
from rolecall.origin import Rendered, place_of
from rolecall.placement import Loss, Piece, losses_in

_REMEDY = "Write it, or refuse it with `raise_exception`."
# Every template has to write these, and one that writes tool calls has to write the rest of the exchange.
_ESSENTIAL = {"user message", "reply", "system prompt"}
_WITH_CALLS = {"argument", "tool result"}
_PART_OF = {
    "argument": "tool call",
    "argument given as a string": "tool call",
    "parallel call": "tool call",
    "text beside a tool call": "tool call",
    "parallel result": "tool result",
    "later system message": "system prompt",
}
# Whoever writes a call or a tool must write these.
_NEEDED_FOR = {"argument name": "tool call", "argument value": "tool call", "tool name": "tool"}
# What a template may do without, each with the text by which a source shows that it means to write it.
_OPTIONAL = {
    "tools": re.compile(r"\btool_calls\b|\bin tools\b|\btools ?\|"),
    "developer message": re.compile(r"[\"']developer[\"']"),
    "content part": re.compile(r"\.text\b|\[.text.\]"),
    "later system message": None,
    "message with an unknown role": None,
}


def check(trial: Trial) -> Iterator[Found]:
    losses = list(_losses(trial))
    errors = [(place, found) for place, found in losses if found.severity == "error"]
    # Whatever stands in a place that a loop skips is lost for that one reason.
    skipped = {place for place, _ in errors}
    loses_all = {"user message", "reply"} <= {found.subject for _, found in errors} - trial.written_kinds
    yield from (found for _, found in (errors[:1] if loses_all else errors))
    yield from (found for place, found in losses if place not in skipped and not loses_all)
    for outcome in () if loses_all else trial.rendered:
        yield from filter(None, (_judged(trial, outcome, loss) for loss in _placeless(trial, outcome)))


def _placeless(trial: Trial, outcome: Outcome) -> Iterator[Loss]:
    """Losses that have no place in the prompt, such as numbers and documents, unless already reported."""
    if outcome.probe.as_parts:
        return
    lost = {each.piece.path for each in trial.placed(outcome) if not each.spans}
    told = lost | {path.rpartition("[")[0] for path in lost}
    render = partial(_rendered, trial, outcome) if outcome.probe.case else None
    losses = losses_in(outcome.probe.conversation, outcome.rendered, render)
    yield from (loss for loss in losses if loss.path not in told)


def _rendered(trial: Trial, outcome: Outcome, conversation: Conversation) -> Rendered:
    """Renders with the prober, which keeps the time of all renders within its limit."""
    changed = trial.prober.run(outcome.probe.changed(messages=conversation.messages))
    if changed.error:
        raise changed.error
    return changed.rendered


def _judged(trial: Trial, outcome: Outcome, loss: Loss) -> Found | None:
    """Most templates have no use for documents, images or some keywords, so only a case can miss them."""
    severity: Severity
    if loss.is_grave and _NEEDED_FOR.get(loss.kind) in trial.written_kinds:
        severity = "warning" if outcome.probe.setting else trial.severity(outcome)
    elif outcome.probe.case and (loss.is_grave or loss.kind == "schema field"):
        severity = "warning" if loss.is_grave else "info"
    else:
        return None
    return Found(severity, loss.kind, str(loss), _REMEDY, outcome, cause=(outcome.probe.name, str(loss)))


def _losses(trial: Trial) -> Iterator[tuple[object, Found]]:
    """Each lost piece, with its place in the conversation."""
    for outcome in trial.rendered:
        placed = trial.placed(outcome)
        for index, (piece, _, _, trace) in enumerate(placed):
            if trace is None and piece.kind != "reasoning" and not _is_unsupported(trial, outcome, piece):
                # Where it would have been: after what came before it.
                at = next((each.trace[1] for each in reversed(placed[:index]) if each.trace), 0)
                yield _place(outcome, piece), _lost(trial, outcome, piece, at)


def _is_unsupported(trial: Trial, outcome: Outcome, piece: Piece) -> bool:
    """A case shows that its team needs the feature."""
    feature = _feature_of(piece.kind, trial.written_kinds)
    if outcome.probe.case or feature in trial.written_kinds or feature not in _OPTIONAL:
        return False
    attempt = _OPTIONAL[feature]
    return not (attempt and attempt.search(trial.template.sources[outcome.source or ""]))


def _lost(trial: Trial, outcome: Outcome, piece: Piece, at: int) -> Found:
    written = trial.written_kinds
    feature = _feature_of(piece.kind, written)
    essential = _ESSENTIAL | _WITH_CALLS if "tool call" in written else _ESSENTIAL
    place = f"{place_of(piece.path)} ({quoted(piece.path)})"
    if feature in written:
        message = f"The {piece.kind} in {place} is dropped here, though the template writes others."
    else:
        lacking = f"the {'description' if piece.kind == 'tool' else piece.kind} in {place}"
        what = "Tools and tool calls are" if feature == "tools" else f"Every {feature} is"
        message = f"{what} dropped without an error: the prompt lacks {lacking}."
    # A variable may be there to leave something out.
    is_fault = feature in written | essential and not outcome.probe.setting
    severity = trial.severity(outcome) if is_fault else "warning"
    cause = ("lost", _place(outcome, piece)) if severity == "error" else None
    where = Passage(outcome, (at, at)) if at else outcome
    return Found(severity, feature, message, _REMEDY, where, cause=cause)


def _place(outcome: Outcome, piece: Piece) -> object:
    messages = outcome.probe.conversation.messages
    if piece.message is None or ".content" not in piece.path:
        return piece.kind if piece.message is None else "calls"
    return {len(messages) - 1: "last", 0: "first"}.get(piece.message) or str(
        messages[piece.message].get("role")
    )


def _feature_of(kind: str, written: set[str]) -> str:
    """The largest thing that the template lacks, of which this is a part."""
    if kind in written:
        return kind
    message = kind.removeprefix("content part of a ")
    whole = "content part" if message != kind and message in written else _PART_OF.get(kind, message)
    feature = kind if whole in written else whole
    is_about_tools = feature in ("tool", "tool call", "tool result")
    return "tools" if is_about_tools and written.isdisjoint({"tool", "tool call"}) else feature
