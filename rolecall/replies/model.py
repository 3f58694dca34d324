"""A reply format: how a template writes reasoning, text and tool calls in one reply."""

from collections.abc import Iterator
from typing import Literal

from pydantic import ConfigDict

from rolecall.io.validation import FailsFast

LONGEST = 400
"""The most characters that one of a format's texts may have."""

Meaning = Literal["name", "arguments", "id", "call", "other"]


class _Part(FailsFast):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Block(_Part):
    """What stands before and after reasoning or text."""

    open: str = ""
    close: str = ""


class Pairs(_Part):
    """Arguments that are written one by one."""

    pattern: str
    """One argument, with `{key}` and `{value}`. `{type}` stands for any word."""
    separator: str = ""
    values: Literal["raw", "literal"] = "raw"
    """A raw value is text, which takes its type from the tool's schema. A literal is JSON or Python."""
    string: str | None = None
    """The pattern of a string, if that has one of its own. Its value is not escaped."""
    item: str | None = None
    """If objects and lists are written as pairs too, the key of a list's items."""


class Calls(_Part):
    """A reply's tool calls."""

    open: str = ""
    pattern: str
    """One call, with `{name}` and `{arguments}`, or with `{call}` for a JSON object that holds both.

    It may also have `{id}`, and `{index}` for a number.
    """
    separator: str = ""
    close: str = ""
    bare: str | None = None
    """The pattern of a call with no arguments, if that has one of its own."""
    keys: dict[str, Meaning] = {}
    """What each key of `{call}` holds. Under `call` is another such object."""
    pairs: Pairs | None = None
    """Null if the arguments are one object, in JSON or Python."""
    quote: str = ""
    """What stands around a string in an object in place of `"`. Such a string is not escaped."""
    text: Literal["before", "after", "none"] = "before"
    """Where a reply with calls has its text."""
    in_reasoning: bool = False
    """Whether calls end the reasoning without its `close`."""


class ReplyFormat(_Part):
    """How a reply is written. Whitespace may differ, and a control token counts only as that token."""

    header: str = ""
    """What opens a reply. Whatever a prompt has after it is the start of the reply."""
    opened: str = ""
    """The start that the default generation prompt writes, such as `<think>`."""
    reasoning: Block | None = None
    text: Block = Block()
    calls: Calls | None = None
    between: str = ""
    """What stands between two parts of a reply, if each has a header of its own."""
    ending: str = ""
    """What stands before the stop."""
    unsupported: dict[str, str] = {}
    """What the template writes and this format cannot read, each with the reason."""
    authored: tuple[str, ...] = ()
    """The fields that were not derived from the template."""


def texts_of(form: ReplyFormat) -> Iterator[str]:
    return _texts(form.model_dump(exclude={"unsupported", "authored"}))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for each in value.values():
            yield from _texts(each)
    elif isinstance(value, str):
        yield value
