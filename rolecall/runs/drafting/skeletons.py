"""A conversation rendered as a skeleton: the template's text, and one character for each piece of input."""

import operator
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from rolecall.conversation import Conversation
from rolecall.errors import RefusalError
from rolecall.masks.chat import Chat, Recipe
from rolecall.origin import TRUSTED, Origin, Rendered
from rolecall.render import inputs, render_limits
from rolecall.runs.drafting import symbolic_jinja
from rolecall.runs.drafting.symbols import Symbol, Trace, Unplannable

_FIRST_HOLE = 0x100000  # The last private-use plane.
_TOOLS = operator.attrgetter("tools")


class SkeletonChat(Chat):
    """Masks are derived from it as from a real chat. `holes` gives the input behind each such character."""

    refusal = RefusalError

    def __init__(self, recipe: Recipe, conversation: Conversation, trace: Trace) -> None:
        if conversation.documents:  # They would pass for the template's own text, and so for lost.
            raise Unplannable
        super().__init__(recipe, conversation)
        self._trace = trace
        self.holes: dict[str, Symbol] = {}
        messages = [self._message(*each) for each in enumerate(conversation.messages)]
        self._messages = inputs.prepared_messages(messages)
        self._tools = trace.ask(_TOOLS, trace.root, path="tools")

    def shared(self, a: str, b: str) -> int:
        """Skeletons that part at a hole must be sure that the real texts part there too."""
        length = super().shared(a, b)
        parting = [self.holes.get(text[length], text[length]) for text in (a, b) if len(text) > length]
        has_hole = len(parting) == 2 and Symbol in map(type, parting)
        if has_hole and self._trace.ask(_start_alike, *parting):
            raise Unplannable
        return length

    def _message(self, index: int, message: Mapping[str, Any]) -> dict[str, Any]:
        trace, path = self._trace, f"messages[{index}]"
        return {
            key: value
            if key == "role"
            else trace.ask(_field, trace.root, index, key, path=path + inputs.step(key))
            for key, value in message.items()
        }

    def _render(self, conversation: Conversation, options: render_limits.Options) -> Rendered:
        render_limits.begin(conversation.now, options)
        given = {
            "messages": self._messages[: len(conversation.messages)],
            "tools": self._tools,
            "documents": conversation.documents,
        }
        variables = {
            **self.recipe.variables,
            **conversation.variables,
            **given,
            "add_generation_prompt": conversation.add_generation_prompt,
        }
        text = symbolic_jinja.render(self.recipe.source, variables)
        parts = [part for part in (isinstance(text, Symbol) and text.parts) or [text] if part]
        texts = [self._hole(part) if isinstance(part, Symbol) else part for part in parts]
        origins = [Origin("input", path=part.path) if isinstance(part, Symbol) else TRUSTED for part in parts]
        return Rendered("".join(texts), list(accumulate(map(len, texts))), origins)

    def _hole(self, symbol: Symbol) -> str:
        """Equal text from one place is one hole, however the template came by it."""
        if not symbol.path:
            raise Unplannable
        for character, known in self.holes.items():
            if known.path == symbol.path and (known.slot == symbol.slot or known == symbol):
                return character
        character = chr(_FIRST_HOLE + len(self.holes))
        self.holes[character] = symbol
        return character


def _field(conversation: Conversation, index: int, key: str) -> Any:
    return conversation.messages[index][key]


def _start_alike(a: str, b: str) -> bool:
    return a[0] == b[0]
