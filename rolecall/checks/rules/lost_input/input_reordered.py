"""Messages, parts or tool calls reach the model out of order.

The model reads a conversation that never took place. Moving a system prompt does not count, since some
formats do that, and nor does putting results in the order of their calls.

Bad:
    {%- for m in messages | sort(attribute='role') %}

Good:
    {%- for m in messages %}
"""

from collections.abc import Iterator
from itertools import pairwise

from rolecall.checks.rules import Found, Outcome, Passage, Trial, quoted
from rolecall.origin import place_of
from rolecall.placement import Placed
from rolecall.placement.pieces import Piece

_FREE_TO_MOVE = ("system", "developer", "reasoning", "beside", "argument")


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.rendered:
        # Once for each path: a call's first piece is its name.
        ordered = {
            placed.piece.path: placed
            for placed in reversed(trial.placed(outcome))
            if placed.spans
            and placed.piece.message is not None
            and not any(word in placed.piece.kind for word in _FREE_TO_MOVE)
        }
        for earlier, later in pairwise(reversed(ordered.values())):
            if later.spans[0] < earlier.spans[0] and not _is_in_order_of_calls(outcome, later, earlier):
                within = earlier.piece.message == later.piece.message
                yield Found(
                    trial.severity(outcome),
                    later.piece.kind if within else "messages",
                    f"The {_named(later.piece)} is written before the {_named(earlier.piece)}.",
                    "Write them in the order in which they are given.",
                    Passage(outcome, later.spans[0]),
                )


def _is_in_order_of_calls(outcome: Outcome, first: Placed, second: Placed) -> bool:
    messages = outcome.probe.conversation.messages
    calls = (call for m in messages if isinstance(m.get("tool_calls"), list) for call in m["tool_calls"])
    ids = [call["id"] for call in calls if isinstance(call, dict) and call.get("id")]
    one, other = (messages[each.piece.message or 0].get("tool_call_id") for each in (first, second))
    return one in ids and other in ids and ids.index(one) < ids.index(other)


def _named(piece: Piece) -> str:
    return f"{piece.kind} in {place_of(piece.path)} ({quoted(piece.path)})"
