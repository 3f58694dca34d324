"""A Go template's plan: the steps that each message takes. Running it is the model of Ollama's rendering."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rolecall.conversation import Conversation
from rolecall.formats.ollama.choices import AFTER, Choice, Facts, chosen, leaves
from rolecall.formats.ollama.parts import Parts
from rolecall.formats.ollama.tags import Tags

START, OTHER, CALL = "start", "any other role", "a call"


class Order(NamedTuple):
    """The order in which a template writes the fields of a call, if it writes calls, and of a result."""

    call: Sequence[str] = ("id", "function", "arguments")
    result: Sequence[str] = ("name", "tool_call_id", "content")

    def fields(self, owner: str) -> Sequence[str]:
        own = {CALL: self.call, "tool": self.result, "assistant": ("reasoning", "content")}
        return own.get(owner, ("content",))


class Slot(NamedTuple):
    """A field of a role's messages, or of calls."""

    owner: str
    field: str

    def __str__(self) -> str:
        return self.owner if self.field == "content" else f"{self.field} of {self.owner}"


END = Slot("end", "content")


class Place(NamedTuple):
    """A slot in one conversation, with what a Go template can know there."""

    slot: Slot
    facts: Facts
    values: Mapping[str, Any]


class Step(NamedTuple):
    """`choice` writes the value and what leads up to it. `closing` always follows the value."""

    choice: Choice
    closing: str = ""


@dataclass(frozen=True, kw_only=True)
class Program:
    """A role or a call with no steps is refused, and so are tools unless `takes_tools`."""

    roles: Sequence[str]
    order: Order
    opening: Choice
    steps: Mapping[Slot, Step]
    takes_system: bool
    takes_tools: bool
    splits: Tags | None = None
    """The tags at which it takes reasoning out of a reply's content."""

    def run(self, conversation: Conversation) -> str | None:
        """The prompt for a conversation as Ollama received it, or None if it is refused."""
        if self.splits:
            conversation = replace(conversation, messages=list(map(self.splits.split, conversation.messages)))
        places = list(places_in(conversation, self.roles, self.order, self.takes_system))
        owners = {slot.owner for slot in self.steps}
        if (conversation.tools and not self.takes_tools) or any(p.slot.owner not in owners for p in places):
            return None
        text, last = _written(chosen(self.opening, places[-1].facts) or (), places[-1]), START
        for place in places:
            step = self.steps.get(place.slot, Step(None))
            if (parts := chosen(step.choice, place.facts | {AFTER + last})) is not None:
                text, last = text + _written(parts, place) + step.closing, str(place.slot)
        return text

    def texts(self) -> Iterator[str]:
        """All the fixed text that it can write."""
        for choice, closing in (Step(self.opening), *self.steps.values()):
            yield closing
            yield from (part for parts in leaves(choice) for part in parts or () if isinstance(part, str))


def _written(parts: Parts, place: Place) -> str:
    return "".join(
        part if isinstance(part, str) else part.of(place.values.get(part.field, "")) for part in parts
    )


def places_in(
    conversation: Conversation, roles: Sequence[str], order: Order, takes_system: bool = True
) -> Iterator[Place]:
    """A leading system prompt and the tools have no place of their own: templates put them anywhere."""
    messages, whole = list(conversation.messages), {"tools": conversation.tools or ()}
    if takes_system and messages[0]["role"] == "system":
        whole["system"] = messages.pop(0)["content"]
    known = {"system": "system" in whole, "blank system": whole.get("system") == ""}
    known |= {"tools": bool(conversation.tools), "no thinking": bool(conversation.variables)}
    query = max((index for index, message in enumerate(messages) if message["role"] == "user"), default=-1)
    for index, message in enumerate(messages):
        here = {"query": index == query, "answering": index > query, "last": index == len(messages) - 1}
        facts = _true(known | here | {"calls": "tool_calls" in message})
        owner = message["role"] if message["role"] in roles else OTHER
        for slot, values in _slots(message, owner, order):
            yield Place(slot, facts, whole | values)
    yield Place(END, _true(known | {"replied": not conversation.add_generation_prompt}), whole)


def _slots(message: Mapping[str, Any], owner: str, order: Order) -> Iterator[tuple[Slot, dict[str, Any]]]:
    calls = message.get("tool_calls", ()) if owner == "assistant" and order.call else ()
    for field in order.fields(owner):
        is_optional = field == "reasoning" or bool(calls)
        if message.get(field) or not is_optional:
            yield Slot(owner, field), dict(message)
    for call in calls:
        values = {"id": call["id"], "function": call["function"]["name"]}
        values["arguments"] = call["function"]["arguments"]
        yield from ((Slot(CALL, field), values) for field in order.call)


def _true(facts: Mapping[str, bool]) -> Facts:
    return frozenset(name for name, is_true in facts.items() if is_true)
