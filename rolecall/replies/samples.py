"""Replies made of marked words, and what a template writes for each."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rolecall.conversation import REASONING_FIELDS, Conversation
from rolecall.errors import ConversationError, TemplateError
from rolecall.io.prefixes import shared_length
from rolecall.probes import NOW
from rolecall.render import engine
from rolecall.render.render_limits import Options
from rolecall.render.sources import source_name
from rolecall.replies.marks import Marks, marks_for
from rolecall.tokens.boundaries import pattern_of

ASK, FOLLOW_UP, THOUGHT, TEXT = "Qzask", "Qznext", "Qzthought", "Qztext"
NAMES = ("qzfirst", "qzsecond", "qzthird")
IDS = ("Qzidfirst", "Qzidtwice", "Qzidthird")

Message = dict[str, Any]
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_OTHER_REASONING_FIELDS = ("thought", "tool_plan")
_PRINTED_PART = re.compile(r"""["']type["']: ?["'](?:text|thinking)["']""")
_OF_REASONING = re.compile("think|reason", re.IGNORECASE)


@dataclass(frozen=True)
class Recipe:
    """As much of a template as its reply format follows from. A render process can be sent it."""

    sources: Mapping[str, str]
    variables: Mapping[str, Any]
    roles: Sequence[str]
    stops: Sequence[str]
    tokens: frozenset[str]


def reply(text: str = "", reasoning: str = "", calls: Sequence[Mapping[str, Any]] = ()) -> Message:
    """`calls` has the arguments of each call."""
    message: Message = {"role": "assistant", "content": text}
    if reasoning:
        message["reasoning_content"] = reasoning
    if calls:
        message["tool_calls"] = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for call_id, name, arguments in zip(IDS, NAMES, calls, strict=False)
        ]
    return message


def tools_for(message: Message) -> list[dict[str, Any]]:
    """A tool for each of its calls, whose schema has the type of each argument."""
    functions = [call["function"] for call in message.get("tool_calls", ())]
    return [_tool(**each) for each in functions or [{"name": NAMES[0], "arguments": {"word": ""}}]]


def _tool(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    properties = {key: _schema(value) for key, value in arguments.items()}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {
        "type": "function",
        "function": {"name": name, "description": "Does it.", "parameters": parameters},
    }


def _schema(value: Any) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _TYPES.get(type(value), "integer"), "description": "A value."}
    if isinstance(value, dict):
        schema["properties"] = {key: _schema(each) for key, each in value.items()}
    elif isinstance(value, list):
        items = [_schema(each) for each in value or [""]]
        is_alike = items.count(items[0]) == len(items)
        schema["items"] = items[0] if is_alike else {"type": items[0]["type"], "anyOf": items}
    return schema | ({"nullable": True} if value is None else {})


@dataclass(frozen=True)
class Writer:
    """Renders a reply in one of the ways that templates want it."""

    recipe: Recipe
    variables: Mapping[str, Any] = field(default_factory=dict)
    has_tools: bool = True
    in_parts: bool = False
    string_arguments: bool = False
    null_content: bool = False
    reasoning_in_parts: bool = False
    is_followed: bool = False
    always_reasons: bool = False

    @property
    def marks(self) -> Marks:
        return marks_for(self.recipe.tokens)

    @property
    def stops(self) -> re.Pattern[str]:
        """Finds them in marked text."""
        return pattern_of([self.marks.marked(each) for each in self.recipe.stops])

    def for_text(self) -> Iterator[Writer]:
        for has_tools in (True, False):
            yield from (replace(self, has_tools=has_tools, in_parts=each) for each in (False, True))
        yield replace(self, always_reasons=True)

    def for_calls(self) -> Iterator[Writer]:
        for is_followed in (False, True):
            for null_content in (False, True):
                way = replace(self, null_content=null_content, is_followed=is_followed)
                yield from (way, replace(way, string_arguments=True))

    def for_reasoning(self, variables: frozenset[str]) -> Iterator[Writer]:
        yield self
        for name in sorted(filter(_OF_REASONING.search, variables))[:8]:
            yield replace(self, variables={name: True})
        yield replace(self, reasoning_in_parts=True)

    def prompt(self, message: Message | None = None) -> str:
        """What follows the question while the reply is asked for."""
        return self.marks.plain(self._without_trailer([], tools_for(message or {})) or "")

    def marked(self, message: Message) -> str | None:
        """All that follows the question, as marked text. None if the template fails on this reply."""
        following = self._following(message) if self.is_followed else []
        text = self._without_trailer([self.fitted(message), *following], tools_for(message))
        return None if text and _PRINTED_PART.search(text) else text

    def write(self, message: Message) -> Written:
        text = self.marks.plain(self.marked(message) or "")
        return Written(text, shared_length(text, self.prompt(message)), self.recipe.stops)

    def _without_trailer(self, messages: list[Message], tools: list[dict[str, Any]]) -> str | None:
        text = self._after_question(messages, tools, is_asked=not messages)
        return text and text.replace(self._trailer, "")

    @cached_property
    def _trailer(self) -> str:
        """A turn of its own that the template writes after every conversation, such as a reminder."""
        text = self._after_question([], tools_for({}), is_asked=False) or ""
        stops = list(self.stops.finditer(text))
        turn = text[stops[0].end() : stops[-1].end()] if stops else ""
        return turn if len(turn.split()) > 2 else ""

    def _after_question(
        self, messages: list[Message], tools: list[dict[str, Any]], is_asked: bool
    ) -> str | None:
        conversation = Conversation(
            [self.fitted({"role": "user", "content": ASK}), *messages],
            tools if self.has_tools else None,
            add_generation_prompt=is_asked,
            variables=self.variables,
            now=NOW,
        )
        recipe, options = self.recipe, Options(keep_nulls=self.null_content)
        try:
            source = recipe.sources[source_name(recipe.sources, conversation)]
            rendered = engine.render(source, conversation, recipe.variables, recipe.roles, options)
        except TemplateError, ConversationError:
            return None
        _, question, rest = self.marks.written(rendered).rpartition(ASK)
        return rest if question else None

    def _following(self, message: Message) -> list[Message]:
        results = [
            {"role": "tool", "tool_call_id": call["id"], "name": "other", "content": FOLLOW_UP}
            for call in message.get("tool_calls", ())
        ]
        return [self.fitted(each) for each in results or [{"role": "user", "content": FOLLOW_UP}]]

    def fitted(self, message: Message) -> Message:
        fitted, text, reasoning = dict(message), message["content"], message.get("reasoning_content")
        if self.in_parts:
            fitted["content"] = [{"type": "text", "text": text}]
        if reasoning and self.reasoning_in_parts:
            parts = [{"type": "thinking", "thinking": reasoning}, {"type": "text", "text": text}]
            fitted["content"] = parts
        elif reasoning:
            fitted |= dict.fromkeys((*REASONING_FIELDS, *_OTHER_REASONING_FIELDS), reasoning)
        elif self.always_reasons and message["role"] == "assistant":
            fitted["reasoning_content"] = ""
        if self.null_content and "tool_calls" in message and not text:
            fitted["content"] = None
        return with_string_arguments(fitted) if self.string_arguments else fitted


def with_string_arguments(message: Message) -> Message:
    def changed(function: dict[str, Any]) -> dict[str, Any]:
        return function | {"arguments": json.dumps(function["arguments"], ensure_ascii=False)}

    calls = [call | {"function": changed(call["function"])} for call in message.get("tool_calls", ())]
    return message | {"tool_calls": calls} if calls else message


class Written(str):
    """What follows the question, up to the stop that ends the reply. Its own words begin after `start`."""

    start: int

    def __new__(cls, text: str, start: int, stops: Sequence[str]) -> Written:
        first = _WORD.search(text, start)
        stop = first and pattern_of(stops).search(text, first.start())
        written = super().__new__(cls, text[: stop.start()] if stop else text)
        written.start = start
        return written

    def has(self, word: str) -> bool:
        return word in self[self.start :]


_WORD = re.compile("|".join((THOUGHT, TEXT, *NAMES, *IDS)))
