"""Messages, parts or tool calls reach the model out of order.

The model reads a conversation that never took place. Moving a system prompt does not count, since some
formats do that.

Bad:
    {%- for m in messages | sort(attribute='role') %}

Good:
    {%- for m in messages %}
"""

from collections.abc import Iterator
from itertools import pairwise

from rolecall.checks.findings import Found, quoted
from rolecall.checks.trial import Trial

GROUP = "Lost input"

_FREE_TO_MOVE = ("system", "developer", "reasoning", "beside", "argument")


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.rendered:
        # Once for each path: a call's first item is its name.
        ordered = {
            placed.item.path: placed
            for placed in reversed(trial.placed(outcome))
            if placed.spans
            and placed.item.message is not None
            and not any(word in placed.item.kind for word in _FREE_TO_MOVE)
        }
        for earlier, later in pairwise(reversed(ordered.values())):
            if later.spans[0] < earlier.spans[0]:
                within = earlier.item.message == later.item.message
                yield Found(
                    trial.severity(outcome),
                    later.item.kind if within else "messages",
                    f"{quoted(later.item.path)} is written before {quoted(earlier.item.path)}.",
                    "Write them in the order in which they are given.",
                    outcome,
                    later.spans[0],
                )
