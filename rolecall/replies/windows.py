"""The few last messages that a step of a rollout is rendered from, so that it does not cost its history.

A window answers for the whole conversation only while it keeps agreeing with it. The two are compared at the
first steps of each kind, whenever the template writes something new, and whenever the history has doubled.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from jinja2 import nodes

from rolecall.conversation import Conversation
from rolecall.errors import TemplateError
from rolecall.render.syntax import tree_of
from rolecall.replies.bridges import Bridge

_FIRST_STEPS = 3
_NARROW, _WIDE, _WHOLE = range(3)
Render = Callable[[Conversation, int], Bridge]


@dataclass
class _Kind:
    own_text: str = ""
    steps: int = 0
    compared_at: int = 0


class Windows:
    def __init__(self, base: Conversation, counts_far: bool) -> None:
        self._base = base
        self._width = _WHOLE if counts_far else _NARROW
        self._kinds: dict[Hashable, _Kind] = {}

    def bridge(self, messages: Sequence[Mapping[str, Any]], index: int, asked: int, render: Render) -> Bridge:
        """For the reply at `index`. The last user's message before it is at `asked`."""
        roles = tuple(str(message.get("role")) for message in messages[index + 1 :])
        kind = self._kinds.setdefault((roles, *messages[index], asked > 1), _Kind())
        found = self._through(self._width, messages, index, asked, render)
        is_due = kind.steps < _FIRST_STEPS or len(messages) >= 2 * kind.compared_at
        if found is None or (self._width < _WHOLE and (is_due or found.own_text != kind.own_text)):
            whole = render(self._conversation(messages), index)
            while self._width < _WHOLE and (found is None or found.outcome != whole.outcome):
                self._width += 1
                found = self._through(self._width, messages, index, asked, render)
            found, kind.compared_at, kind.own_text = whole, len(messages), whole.own_text
        kind.steps += 1
        return found

    def _through(
        self, width: int, messages: Sequence[Mapping[str, Any]], index: int, asked: int, render: Render
    ) -> Bridge | None:
        if width == _WHOLE:
            return None
        start = index
        if any(message.get("role") != "tool" for message in messages[index + 1 :]):
            start = asked + 1  # A new question is when templates strip the reasoning since the last one.
        elif width == _WIDE:
            earlier = (at for at in range(index - 1, asked, -1) if messages[at].get("role") == "assistant")
            start = next(earlier, index)
        system = messages[:1] if width == _WIDE and asked > 0 and messages[0].get("role") == "system" else []
        conversation = self._conversation([*system, *messages[max(asked, 0) : asked + 1], *messages[start:]])
        if width == _NARROW:
            conversation = conversation.changed(tools=None, documents=None)
        with suppress(TemplateError):
            return render(conversation, len(conversation.messages) - len(messages) + index)
        return None

    def _conversation(self, messages: Sequence[Mapping[str, Any]]) -> Conversation:
        return self._base.changed(
            messages=messages, add_generation_prompt=messages[-1].get("role") != "assistant"
        )


@lru_cache(maxsize=64)
def counts_far(source: str) -> bool:
    """Whether it has a number that it could wait for, such as a twentieth message, past the first steps."""
    tree = tree_of(source)
    indents = {id(each.value) for each in tree.find_all(nodes.Keyword) if each.key == "indent"}
    return any(is_far(each.value) for each in tree.find_all(nodes.Const) if id(each) not in indents)


def is_far(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) > _FIRST_STEPS
