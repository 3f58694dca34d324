"""A token that ends a reply is not a stop ID.

The model writes it, nothing stops, and the reply runs on into turns that nobody asked for. It is common
when a chat template is put on a base model, and where tool calls end with a token of their own.

Bad:
    stop_ids = [0]

Good:
    stop_ids = [2]
"""

from collections.abc import Iterator

from rolecall.checks import stops
from rolecall.checks.rules import Found, Passage, Severity, Trial, quoted
from rolecall.tokens.encoding import Token


def check(trial: Trial) -> Iterator[Found]:
    if stops.stops_at_next_turn(trial):
        return
    for reply in trial.replies_with_guesses:
        token = stops.terminator(trial, reply)
        if token is None:
            continue
        if not stops.stops_in(trial, reply.ending) or (
            _is_in(token, reply.gap) and not stops.stops_in(trial, reply.gap)
        ):
            yield _found(trial, "error", token, reply.ending, f"A {reply.kind} ends with")
        elif reply.gap and not stops.stops_in(trial, reply.gap):
            yield from _in_history(trial, reply.gap)


def _is_in(token: Token, passage: Passage | None) -> bool:
    return passage is not None and any(other.id == token.id for other in passage.controls)


def _in_history(trial: Trial, gap: Passage) -> Iterator[Found]:
    """Earlier replies may end with a token of their own. It is no stop if replies also hold it."""
    for token in gap.controls[:1]:
        if not any(_is_in(token, reply.body) for reply in trial.replies):
            yield _found(trial, "warning", token, gap, "An earlier reply ends with")


def _found(trial: Trial, severity: Severity, token: Token, passage: Passage, opening: str) -> Found:
    return Found(
        severity,
        token.text,
        f"{opening} {quoted(token.text)} ({token.id}), which is not a stop ID, so the model runs on.",
        f"Add {token.id} to the stop IDs.",
        Passage.of(passage.outcome, token),
        fix=stops.with_id(trial, token.id),
        cause=("does not stop", token.id),
        is_effect=True,
    )
