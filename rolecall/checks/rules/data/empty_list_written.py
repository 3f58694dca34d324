"""An empty list of tools, calls or documents gives another prompt than no list.

Many clients send `"tools": []` when they have none. The model is then told to call functions, and is given
no function to call.

Bad:
    {%- if tools is not none %}

Good:
    {%- if tools %}
"""

from collections.abc import Iterator

from rolecall.checks.contrasts import instead
from rolecall.checks.rules import Found, Outcome, Passage, Trial, quoted
from rolecall.io.alignment import trimmed


def check(trial: Trial) -> Iterator[Found]:
    for field, without, empty in _pairs(trial):
        # A failure, or a message that goes missing, has a finding of its own.
        is_whole = empty.encoding and all(placed.spans for placed in trial.placed(empty))
        if is_whole and without.encoding and empty.text != without.text:
            gap = trimmed(without.ids, empty.ids)
            tokens = [empty.tokens[index] for index in gap.new]
            at = Passage.of(empty, *tokens) if tokens else None
            effect = f"adds {quoted(at.text)} to" if at else "takes text out of"
            message = f"An empty list as {quoted(field)} {effect} the prompt."
            remedy = "Test whether the list has items, and not whether it is given."
            yield Found("warning", field, message, remedy, at or empty)


def _pairs(trial: Trial) -> Iterator[tuple[str, Outcome, Outcome]]:
    """A field, an outcome without it, and the same with an empty list."""
    for without in filter(None, map(trial.outcome, ("single turn", "system prompt"))):
        for field in ("tools", "documents"):
            if field == "tools" or any(field in source for source in trial.template.sources.values()):
                yield field, without, instead(trial, without, (field,), [])
    if without_calls := trial.outcome("multi-turn"):
        yield "tool_calls", without_calls, instead(trial, without_calls, ("messages", 1, "tool_calls"), [])
