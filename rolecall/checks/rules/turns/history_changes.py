"""Adding a turn changes the prompt of the turns before it.

A server's prefix cache then misses from that point, and a model that is trained on whole conversations
sees other text than it is prompted with. Many reasoning models strip earlier reasoning on purpose.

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
        yield Found("warning", what, message, remedy, before)
