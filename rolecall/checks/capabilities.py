"""What a template can express."""

from rolecall.checks import history
from rolecall.checks.contrasts import is_same_with
from rolecall.checks.findings import Capability
from rolecall.checks.labels import mislabels
from rolecall.checks.placed import is_in_repr
from rolecall.checks.probing import Outcome
from rolecall.checks.trial import Trial
from rolecall.errors import RefusalError
from rolecall.placement import losses_in

# Each capability, and the probes that show it, with the kinds of piece that each must write.
_SHOWN_BY: dict[str, dict[str, tuple[str, ...]]] = {
    "system role": {"system prompt": ("system prompt", "content part of a system prompt")},
    "later system message": {"later system message": ("later system message",)},
    "developer role": {"developer role": ("developer message",)},
    "other roles": {"unknown role": ("message with an unknown role",)},
    "tools": {"tools": ("tool",), "tool result": ("tool call", "argument", "tool result")},
    "parallel calls": {"parallel results": ("tool call", "parallel call", "parallel result")},
    "content parts": {"content parts": ("content part",)},
}


def capabilities(trial: Trial) -> tuple[Capability, ...]:
    if not trial.rendered:
        return ()
    change = next(history.changes(trial), None)
    details = {
        **{name: _detail(trial, probes) for name, probes in _SHOWN_BY.items()},
        "results in any order": _result_order(trial),
        "documents": _documents(trial),
        "reasoning": "" if "reasoning" in trial.written_kinds else "never written",
        "stable prefix": f"changes {change.what}" if change else "",
    }
    return tuple(
        Capability(name=name, supported=not detail, detail=detail) for name, detail in details.items()
    )


def _detail(trial: Trial, probes: dict[str, tuple[str, ...]]) -> str:
    lacks = [_lack(trial, base, kinds) for base, kinds in probes.items()]
    detail = next(filter(None, lacks), "")
    return detail if all(lacks) or not detail else f"partly {detail}"


def _lack(trial: Trial, base: str, kinds: tuple[str, ...]) -> str:
    outcome = trial.outcome(base)
    if outcome is None or outcome.error:
        return _failure(outcome)
    wanted = [placed for placed in trial.placed(outcome) if placed.piece.kind in kinds]
    if not all(placed.spans for placed in wanted):
        return "dropped"
    return "written as a list" if any(is_in_repr(outcome, placed) for placed in wanted) else ""


def _failure(outcome: Outcome | None) -> str:
    return "refused" if outcome and isinstance(outcome.error, RefusalError) else "fails"


def _documents(trial: Trial) -> str:
    """Some models have a named source for them."""
    outcomes = [each for each in trial.outcomes if each.probe.base == "documents"]
    rendered = [each for each in outcomes if each.encoding]
    for outcome in rendered:
        losses = losses_in(outcome.probe.conversation, outcome.rendered)
        if not any(loss.kind == "document" for loss in losses):
            return ""
    return "dropped" if rendered else _failure(outcomes[0])


def _result_order(trial: Trial) -> str:
    """Whether the prompt tells which call a result answers, when results come back out of order."""
    base = "named results out of order"
    outcome, lack = trial.outcome(base), _lack(trial, base, _SHOWN_BY["parallel calls"]["parallel results"])
    if lack or outcome is None:
        return lack
    *asked, first, second = outcome.probe.conversation.messages
    swapped = [*asked, {**second, "content": first["content"]}, {**first, "content": second["content"]}]
    if is_same_with(trial, outcome, ("messages",), swapped):
        return "not labelled"
    return "mislabelled" if any(mislabels(trial, outcome)) else ""
