"""A comparison in a sentence."""

from collections.abc import Sequence

from rolecall.comparison.model import FieldChange, Group, Unreached


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def of_changes(changed: int, conversations: int, groups: Sequence[Group]) -> str:
    verb = "changes" if changed == 1 else "change"
    distinct = counted(len(groups), "distinct difference")
    return f"{changed:,} of {conversations:,} conversations {verb}, with {distinct}."


def of_no_change(
    conversations: int, is_edited: bool, fields: Sequence[FieldChange], unreached: Sequence[Unreached]
) -> str:
    """Only a source whose changed lines all ran is called a refactoring."""
    if not (is_edited or fields):
        return "The two templates are the same."
    doubts = [f"no probe fully ran {counted(len(unreached), 'changed line')}"] * bool(unreached)
    doubts += [f"these fields differ: {', '.join(field.name.lower() for field in fields)}"] * bool(fields)
    if doubts:
        return f"None of {conversations:,} conversations changes, but {', and '.join(doubts)}."
    return f"A refactoring: no ID changes in {conversations:,} conversations, which reach every changed line."
