"""Notes about input that the template leaves out without saying so.

Only the origins' paths are read, so this costs next to nothing beside the token view, however long the input.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice, pairwise
from typing import Any, NamedTuple

from django.utils.html import format_html

from playground.notes import Note, code
from rolecall.conversation import REASONING_FIELDS, Conversation
from rolecall.origin import Rendered
from rolecall.render.inputs import step

MOST_NOTES = 5
_FIELDS = ("role", "content", "tool_calls", *REASONING_FIELDS)
# Part of the API, and of few prompts.
_BOOKKEEPING = {"role", "name", "id", "type", "tool_call_id", "refusal", "annotations", "cache_control"}
_STEP = re.compile(r"[.\[]")


class _Written:
    """The paths of the input that wrote any of a prompt."""

    def __init__(self, rendered: Rendered) -> None:
        self._paths = {origin.path for origin in rendered.origins if origin.path}
        self._holders = {holder for path in self._paths for holder in _holders(path)}
        spans = zip(pairwise([0, *rendered.ends]), rendered.origins, strict=False)
        self._untraced = max((end - start for (start, end), by in spans if by.kind == "unknown"), default=0)

    def lacks(self, path: str, value: object) -> bool:
        """Only when that is sure: text of unknown origin, or made from several inputs, might be this."""
        if path in self._holders or path in self._paths or not self._paths.isdisjoint(_holders(path)):
            return False
        return _longest_text(value) > self._untraced


class _Loss(NamedTuple):
    what: str
    path: str
    why: str = ""
    is_usual: bool = False


def about_losses(conversation: Conversation, rendered: Rendered, roles: Sequence[str]) -> list[Note]:
    losses = list(islice(_losses(conversation, _Written(rendered), roles), MOST_NOTES + 1))
    more = [Note("lost", "warn", "More of the input is missing too.")] if losses[MOST_NOTES:] else []
    return [*map(_note, losses[:MOST_NOTES]), *more]


def _note(loss: _Loss) -> Note:
    text = format_html("The template leaves out {}. {}", loss.what, loss.why)
    return Note(*(("input", "info") if loss.is_usual else ("lost", "warn")), text, loss.path)


def _losses(conversation: Conversation, written: _Written, roles: Sequence[str]) -> Iterator[_Loss]:
    for name, listed in (("tool", conversation.tools), ("document", conversation.documents)):
        yield from _of_list(listed, f"{name}s", name, "", written)
    for index, message in enumerate(conversation.messages):
        yield from _of_message(message, index, written, roles)
    yield from _of_reasoning(conversation.messages, written)


def _of_list(items: Any, path: str, name: str, place: str, written: _Written) -> Iterator[_Loss]:
    if written.lacks(path, items):
        yield _Loss(f"the {name}s{place}", path)
    elif isinstance(items, list):
        lost = (n for n, item in enumerate(items) if written.lacks(f"{path}[{n}]", item))
        yield from (_Loss(f"{name} {n + 1}{place}", f"{path}[{n}]") for n in lost)


def _of_message(
    message: Mapping[str, Any], index: int, written: _Written, roles: Sequence[str]
) -> Iterator[_Loss]:
    path, place = f"messages[{index}]", f" of message {index + 1}"
    fields = {k: v for k, v in message.items() if k not in _BOOKKEEPING and k not in REASONING_FIELDS}
    if "content" in fields and written.lacks(path, _said(fields["content"])):
        yield _Loss(f"message {index + 1}", f"{path}.content", _about_role(message.get("role"), roles))
        return
    for key, value in fields.items():
        if key == "tool_calls":
            yield from _of_list(value, f"{path}.{key}", "tool call", place, written)
        elif key == "content" and isinstance(value, list):
            yield from _of_list(_said(value), f"{path}.{key}", "content part", place, written)
        elif written.lacks(path + step(key), value):
            what = "the text" if key == "content" else format_html("the field {}", code(key[:80]))
            yield _Loss(format_html("{}{}", what, place), path + step(key), _suggestion(key, _FIELDS))


def _of_reasoning(messages: Sequence[Mapping[str, Any]], written: _Written) -> Iterator[_Loss]:
    lost = [
        index
        for index, message in enumerate(messages)
        if (given := [name for name in REASONING_FIELDS if message.get(name)])
        and all(written.lacks(f"messages[{index}].{name}", message[name]) for name in given)
    ]
    if lost:
        more = f" and of {len(lost) - 1:,} more" * (len(lost) > 1)
        what = f"the reasoning of message {lost[0] + 1}{more}"
        yield _Loss(what, f"messages[{lost[0]}]", "Many templates do so on purpose.", is_usual=True)


def _said(content: Any) -> Any:
    """Content without its images and the like: a template writes a placeholder of its own for those."""
    if not isinstance(content, list):
        return content
    return [part.get("text") if isinstance(part, dict) else part for part in content]


def _about_role(role: object, roles: Sequence[str]) -> str:
    if not isinstance(role, str) or not role:
        return "It has no role."
    if role in roles:
        return format_html("Its role is {}.", code(role))
    return format_html("It does not know the role {}. {}", code(role[:80]), _suggestion(role, roles))


def _suggestion(word: str, known: Sequence[str]) -> str:
    near = [] if word in known else get_close_matches(word[:80].lower(), known, 1)
    return format_html("Did you mean {}?", code(near[0])) if near else ""


def _holders(path: str) -> list[str]:
    return [path[: found.start()] for found in _STEP.finditer(path)]


def _longest_text(value: object) -> int:
    if isinstance(value, dict | list):
        return max(map(_longest_text, value.values() if isinstance(value, dict) else value), default=0)
    return len(value.strip()) if isinstance(value, str) else 0
