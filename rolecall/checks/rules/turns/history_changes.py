"""Adding a turn changes the prompt of the turns before it.

A server's prefix cache then misses from that point, and a model that is trained on whole conversations
sees other text than it is prompted with. Many reasoning models keep their reasoning while they call tools,
and strip it on purpose at the next question. That is only for information.

Bad:
    {%- if m.reasoning_content and loop.last %}

Good:
    {%- if m.reasoning_content %}
"""

from collections.abc import Iterator

from rolecall.checks import history
from rolecall.checks.rules import Found, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for what, before, after in history.changes(trial):
        message = f"Adding a turn changes {what}: {quoted(before.text)} becomes {quoted(after.text)}."
        remedy = "Write each message the same way wherever it stands, or else train on one reply per example."
        is_meant = what == "reasoning" and _keeps_reasoning_between_calls(trial)
        is_at_a_question = after.outcome.probe.conversation.messages[-1]["role"] != "tool"
        yield Found("info" if is_meant and is_at_a_question else "warning", what, message, remedy, before)


def _keeps_reasoning_between_calls(trial: Trial) -> bool:
    outcome = trial.outcome("reasoning before a call")
    placed = trial.placed(outcome) if outcome else ()
    return any(each.piece.kind == "reasoning" and each.spans for each in placed)
