"""The smallest conversation that still shows something."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from rolecall.conversation import Conversation, functions_called
from rolecall.witnesses.fields import prose_in, with_value

_MOST_TRIES = 200
_SHORT = 40


def shrunk(conversation: Conversation, still: Callable[[Conversation], bool]) -> Conversation:
    """Without the messages, tools, variables and long text that `still` holds without. It stays well formed.

    It tries a bounded number of conversations, so the result is small rather than the smallest there is.
    """
    left = _MOST_TRIES

    def holds(candidate: Conversation) -> bool:
        nonlocal left
        left -= 1
        return left >= 0 and still(candidate)

    conversation = _with_short_texts(conversation, holds, is_exact=False)
    while smaller := next(filter(holds, _smaller(conversation)), None) if left > 0 else None:
        conversation = smaller
    return _with_short_texts(conversation, holds, is_exact=True)


def _smaller(conversation: Conversation) -> Iterator[Conversation]:
    for name in ("tools", "documents"):
        if getattr(conversation, name):
            yield conversation.changed(**{name: None})
    for name in conversation.variables:
        yield conversation.changed(variables={k: v for k, v in conversation.variables.items() if k != name})
    faults = _faults(conversation.messages)
    for messages in _without_some(conversation.messages, (2, 1)):
        if _faults(messages) <= faults and not conversation.continue_final_message:
            is_same_end = messages[-1].get("role") == conversation.messages[-1].get("role")
            asks = (
                conversation.add_generation_prompt if is_same_end else messages[-1].get("role") != "assistant"
            )
            yield conversation.changed(messages=messages, add_generation_prompt=asks)
    for name in ("tools", "documents"):
        for items in _without_some(getattr(conversation, name) or (), (1,)):
            yield conversation.changed(**{name: items})


def _without_some(items: Sequence[Any], least: tuple[int, ...]) -> Iterator[list[Any]]:
    """Large runs first. A long list loses only those at its ends, so that the tries are not used up."""
    powers = (2**power for power in range(len(items).bit_length(), 1, -1))
    for count in (each for each in (*powers, *least) if each < len(items)):
        starts = range(len(items) - count + 1)
        for start in starts if len(starts) <= 8 else (0, 1, starts[-2], starts[-1]):
            yield [*items[:start], *items[start + count :]]


def _faults(messages: Sequence[Mapping[str, Any]]) -> int:
    """How many messages stand where no client would put them."""
    roles = [message.get("role") for message in messages]
    pairs = pairwise([{"role": "system"}, *messages])
    return ("user" not in roles) + sum(not _may_follow(*pair) for pair in pairs)


def _may_follow(before: Mapping[str, Any], message: Mapping[str, Any]) -> bool:
    earlier, role = before.get("role"), message.get("role")
    if functions_called(before) or role == "tool":
        return role == "tool" and (earlier == "tool" or bool(functions_called(before)))
    if role == "assistant":
        return earlier in ("user", "tool")
    return earlier in ("system", "developer", "assistant")


def _with_short_texts(
    conversation: Conversation, holds: Callable[[Conversation], bool], is_exact: bool
) -> Conversation:
    for field in [each for each in prose_in(conversation) if len(each.value) > 2 * _SHORT]:
        too_short, enough = _SHORT - 1, len(field.value)
        tries = [_SHORT, enough - 1] if is_exact else [_SHORT]
        while enough - too_short > 1 and (tries or is_exact):
            length = tries.pop(0) if tries else (too_short + enough) // 2
            if holds(with_value(conversation, field.steps, field.value[:length])):
                enough = length
            else:
                too_short = length
        conversation = with_value(conversation, field.steps, field.value[:enough])
    return conversation
