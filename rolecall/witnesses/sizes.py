"""The ways in which a conversation can grow."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from rolecall.conversation import Conversation, functions_called
from rolecall.witnesses.fields import Field, edited, fields_of, with_value

_FILLER = " The wheel turns, and so on. It has a rim, a hub and 32 spokes.\nEach of them is tight."
_USUAL_LENGTH = 24
_MESSAGES = "{} messages"
_Message = dict[str, Any]


class Size(NamedTuple):
    """`at(n)` is the conversation at size `n`. A search starts from `usual`, and tries `large` in any case.

    It goes no further than `least` and `most`. None, one and several are structure, so a list only grows.
    """

    name: str
    at: Callable[[int], Conversation]
    usual: int
    large: int
    most: int
    least: int | None = None
    shown: Callable[[int], int] = int
    needle: str = ""

    @property
    def key(self) -> Hashable:
        """Each turn adds two messages, so an odd and an even start reach different counts."""
        return self.name, self.needle, self.shown(self.usual) % 2 if self.name == _MESSAGES else None

    def described(self, size: int) -> str:
        return self.name.format(f"{self.shown(size):,}")


def sizes_of(conversation: Conversation, is_seed: bool) -> Iterator[Size]:
    """A seed's texts may be cut. Any other conversation has something planted in them."""
    fields = list(fields_of(conversation).values())
    prose = [field for field in fields if field.is_prose]
    asks = [field for field in prose if field.role == "user"][-1:]
    for name, texts, most in (("texts of", prose, 100_000), ("a message of", asks, 2_000_000)):
        if texts:
            usual = _USUAL_LENGTH if is_seed else max(len(field.value) for field in texts)
            grow = partial(_with_lengths, conversation, texts)
            yield Size(f"{name} {{}} characters", grow, usual, 2000, most, least=2)
    yield from _of_messages(conversation)
    for field in asks if is_seed else ():
        grow = partial(_with_spelled, conversation, field)
        yield Size("the message {}", grow, 100, 900, 10**15, least=-(10**15))
    for field in (each for each in fields if each.is_argument and type(each.value) is int):
        grow = partial(with_value, conversation, field.steps)
        yield Size("the argument {{}} at {}", grow, 2, 1000, 10**15, -(10**15), needle=field.name)
    for name, fits in _LISTS.items():
        if found := [
            field for field in fields if isinstance(field.value, list | dict) and field.value and fits(field)
        ]:
            # Two parts are structure too: a picture and its caption.
            usual = max(2 + (found[-1].name == "content"), len(found[-1].value))
            yield Size(f"{{}} {name}", partial(_with_items, conversation, found[-1]), usual, usual + 22, 1000)


def repeats_of(conversation: Conversation, field: Field, needle: str) -> Size:
    def at(count: int) -> Conversation:
        return with_value(conversation, field.steps, field.value + f" {needle} and" * (count - 1))

    given = max(1, field.value.count(needle))
    return Size("{{}} {} times", at, 1, 30, 100_000, shown=lambda count: count + given - 1, needle=needle)


_LISTS: dict[str, Callable[[Field], bool]] = {
    "tools": lambda field: field.steps == ("tools",),
    "documents": lambda field: field.steps == ("documents",),
    "parameters": lambda field: field.steps[-2:] == ("parameters", "properties"),
    "arguments": lambda field: field.steps[-1] == "arguments",
    "values in an enum": lambda field: field.steps[-1] == "enum",
    "items in an argument": lambda field: field.is_argument and isinstance(field.value, list),
    "parts in a message": lambda field: field.steps[-1] == "content" and field.role == "user",
}


def _of_messages(conversation: Conversation) -> Iterator[Size]:
    messages = [dict(message) for message in conversation.messages]
    roles = [message.get("role") for message in messages]
    if "user" in roles:
        grow, turns = partial(_with_turns, conversation, messages, roles.index("user")), roles.count("user")
        usual = max(2, turns)
        yield Size(_MESSAGES, grow, usual, usual + 32, 2500, shown=lambda n: len(roles) + 2 * (n - turns))
    calls = [index for index, message in enumerate(messages[:-1]) if functions_called(message)]
    if calls and roles[calls[0] + 1] == "tool":
        steps = partial(_with_calls, conversation, messages, calls[0])
        yield Size("{} calls in a row", partial(steps, False), 2, 24, 1000)
        yield Size("{} parallel calls", partial(steps, True), 2, 24, 1000)


def _with_lengths(conversation: Conversation, fields: Sequence[Field], length: int) -> Conversation:
    for field in fields:
        # One word, such as a number, may have been planted for its form.
        filler = _FILLER if " " in field.value or not field.value else field.value
        text = (field.value + filler * (length // len(filler) + 1))[:length]
        conversation = with_value(conversation, field.steps, text.rstrip().ljust(length, "."))
    return conversation


def _with_spelled(conversation: Conversation, field: Field, number: int) -> Conversation:
    return with_value(conversation, field.steps, str(number))


def _with_turns(conversation: Conversation, messages: list[_Message], first: int, count: int) -> Conversation:
    """New turns come first, and repeat the last question, since something may be planted in it."""
    asks = [message for message in messages if message.get("role") == "user"]
    content = asks[-1].get("content")
    text = "Noted." if isinstance(content, str) else [{"type": "text", "text": "Noted."}]
    pair = (asks[-1], {"role": "assistant", "content": text})
    added = [_numbered(each, number) for number in range(len(asks) + 1, count + 1) for each in pair]
    return conversation.changed(messages=[*messages[:first], *added, *messages[first:]])


def _with_calls(
    conversation: Conversation, messages: list[_Message], at: int, is_parallel: bool, count: int
) -> Conversation:
    asking, result = messages[at : at + 2]
    ids = [f"call{number:05}" for number in range(1001, 1000 + count)]
    calls = [{**asking["tool_calls"][0], "id": each} for each in ids]
    results = [{**_numbered(result, number), "tool_call_id": each} for number, each in enumerate(ids, 2)]
    if is_parallel:
        added = [{**asking, "tool_calls": calls + asking["tool_calls"][:1]}, *results, result]
    else:
        steps = (({**asking, "tool_calls": [call]}, each) for call, each in zip(calls, results, strict=True))
        added = [*(message for pair in steps for message in pair), asking, result]
    return conversation.changed(messages=[*messages[:at], *added, *messages[at + 2 :]])


def _with_items(conversation: Conversation, field: Field, count: int) -> Conversation:
    numbers = range(len(field.value) + 1, count + 1)
    if isinstance(field.value, dict):
        key, value = next(iter(field.value.items()))
        return edited(
            conversation, field.steps, lambda held: held | {f"{key}_{n:04}": value for n in numbers}
        )
    return edited(conversation, field.steps, lambda held: held + [_numbered(held[0], n) for n in numbers])


def _numbered(value: Any, number: int, key: str = "text") -> Any:
    """A copy that can be told from the original, so that a change of order shows."""
    if isinstance(value, dict):
        is_deep = "role" not in value
        return {k: _numbered(v, number, k) if is_deep or k == "content" else v for k, v in value.items()}
    if isinstance(value, list):
        return [_numbered(each, number, key) for each in value]
    if isinstance(value, str) and key in ("name", "text", "content", "title"):
        return f"{value}_{number:04}" if key == "name" else f"{value} ({number:04})"
    return value
