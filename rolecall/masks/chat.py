"""A conversation that can be rendered up to any of its messages."""

import copy
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

from cachetools import LRUCache
from rapidfuzz.distance import Prefix

from rolecall.conversation import Conversation
from rolecall.errors import TemplateError
from rolecall.masks import reasoning
from rolecall.masks.inputs import Inputs
from rolecall.origin import Rendered
from rolecall.render import engine
from rolecall.render.plain import PlainRenderer
from rolecall.render.render_limits import USUAL, Options
from rolecall.tokens.boundaries import pattern_of

_KEPT_RENDERS = 32
MARKS = ("\U000f0001", "\U000f0002")
_TAG = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")


@dataclass(frozen=True)
class Recipe:
    """As much of a template as masks need. It holds no tokenizer, so a render process can be sent it."""

    source: str
    variables: Mapping[str, Any]
    roles: Sequence[str]
    stops: Sequence[str]

    @cached_property
    def stop_pattern(self) -> re.Pattern[str]:
        return pattern_of(self.stops)

    @cached_property
    def has_tags(self) -> bool:
        return has_tags(self.source)

    @cached_property
    def empty_reasoning(self) -> re.Pattern[str] | None:
        return reasoning.empty_block(self.render)

    def render(self, conversation: Conversation, options: Options = USUAL) -> Rendered:
        return engine.render(self.source, conversation, self.variables, self.roles, options)


class Start:
    """A chat's first messages, rendered. Mostly only their text is read, which is much quicker to get."""

    def __init__(self, text: str | None, render: Callable[[], Rendered]) -> None:
        self._render = render
        self.text = self.rendered.text if text is None else text

    @cached_property
    def rendered(self) -> Rendered:
        return self._render()


class Chat(ABC):
    refusal: type[Exception] = TemplateError

    def __init__(self, recipe: Recipe, conversation: Conversation) -> None:
        self.recipe, self.conversation = recipe, conversation
        self.roles: Sequence[object] = [message.get("role") for message in conversation.messages]
        self._renders: LRUCache[tuple[int, bool], Start] = LRUCache(_KEPT_RENDERS)

    @cached_property
    def whole(self) -> Rendered:
        return self._render(self.conversation, USUAL)

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.whole)

    def up_to(self, count: int, prompted: bool) -> Start | None:
        """The first `count` messages, or None if the template turns those down."""
        try:
            return self._start(count, prompted)
        except self.refusal:
            return None

    def first(self, count: int) -> Self:
        """The chat that ends after `count` messages. The two share their renders."""
        if count == len(self.roles):
            return self
        first = copy.copy(self)
        vars(first).pop("inputs", None)
        first.conversation, first.roles = self.conversation.first(count), self.roles[:count]
        first.whole = self._start(count, False).rendered
        return first

    def marked(self) -> Rendered:
        """The whole, with `MARKS` around each `{% generation %}` block."""
        return self._render(self.conversation, Options(generation_marks=MARKS))

    def shared(self, a: str, b: str) -> int:
        """For how many characters two parts of its renders start alike."""
        return Prefix.similarity(a, b)

    def _start(self, count: int, prompted: bool) -> Start:
        if (count, prompted) not in self._renders:
            start = self.conversation.up_to(count, prompted)
            self._renders[count, prompted] = Start(self._text(start), partial(self._render, start, USUAL))
        return self._renders[count, prompted]

    def _text(self, conversation: Conversation) -> str | None:
        """The text of `_render`, if there is a quicker way to it."""
        return None

    @abstractmethod
    def _render(self, conversation: Conversation, options: Options) -> Rendered:
        """For its own conversation, or the start of that."""


class RenderedChat(Chat):
    def __init__(self, recipe: Recipe, conversation: Conversation, whole: Rendered | None = None) -> None:
        super().__init__(recipe, conversation)
        if whole:
            self.whole = whole

    @cached_property
    def _plain(self) -> PlainRenderer:
        return PlainRenderer(self.recipe.source, self.recipe.variables, (), frozenset())

    def _text(self, conversation: Conversation) -> str | None:
        return self._plain.text(conversation)

    def _render(self, conversation: Conversation, options: Options) -> Rendered:
        return self.recipe.render(conversation, options)


def has_tags(source: str) -> bool:
    return bool(_TAG.search(source))


def trained_replies(messages: Sequence[Mapping[str, Any]]) -> list[int]:
    """The assistant's messages, except those with OpenAI's `"weight": 0`."""
    return [
        index
        for index, message in enumerate(messages)
        if message.get("role") == "assistant" and message.get("weight") != 0
    ]
