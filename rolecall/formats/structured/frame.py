"""The text that a template writes around messages, from which an export's fields are filled."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rolecall.errors import ExportError
from rolecall.formats.structured.schema import spelled
from rolecall.layout import Turn
from rolecall.probes import PROBES
from rolecall.template import Template
from rolecall.template.probing import gaps_around


class Frame(NamedTuple):
    opening: tuple[str, ...]
    """The text before the first question, split where the system prompt goes."""
    default_system: str
    user: Turn
    assistant: Turn
    generation_prompt: str


def frames(template: Template, server: str, leading: Sequence[int]) -> Iterator[Frame]:
    """Each way to read the template, without the `leading` IDs that the server adds by itself."""
    template.source_name(PROBES["single turn"])
    template.compile()
    chat = gaps_around(template, "user", "assistant", "user", prompt=True)
    if not (chat and template.layout and {"user", "assistant"} <= template.layout.turns.keys()):
        raise ExportError(
            f"{server} writes each message between fixed separators, and this template has none to find."
        )
    opening, default = _opening(template, chat[0])
    bos = spelled(template, leading)
    starts = [opening[0].removeprefix(bos), *([opening[0].removeprefix(f"{bos} ")] if bos else [])]
    for start in dict.fromkeys(starts):
        for user, assistant, prompt in _turns(template, chat):
            yield Frame((start, *opening[1:]), default, user, assistant, prompt)


def _opening(template: Template, plain: str) -> tuple[tuple[str, ...], str]:
    gaps = gaps_around(template, "system", "user", prompt=True)
    if gaps is None:
        return (plain,), ""
    before, after, _ = gaps
    has_default = plain.startswith(before) and plain.removeprefix(before).endswith(after)
    return (before, after), plain.removeprefix(before).removesuffix(after) if has_default else ""


def _turns(template: Template, chat: list[str]) -> Iterator[tuple[Turn, Turn, str]]:
    """The layout's separators, and the same with the whitespace that opens a turn closing the one before."""
    turns = template.layout.turns if template.layout else {}
    _, to_reply, to_user, ending = chat
    ends = turns["user"].suffix, turns["assistant"].suffix
    wider = (_widened(to_reply, ends[0]), _widened(to_user, ends[1]))
    for user_end, reply_end in dict.fromkeys([ends, wider]):
        yield (
            Turn(prefix=to_user.removeprefix(reply_end), suffix=user_end),
            Turn(prefix=to_reply.removeprefix(user_end), suffix=reply_end),
            ending.removeprefix(user_end),
        )


def _widened(gap: str, suffix: str) -> str:
    return gap.removesuffix(gap.removeprefix(suffix).lstrip())
