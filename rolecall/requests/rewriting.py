"""One thing that a server does to a request, and those that several servers do."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from rolecall.conversation import Conversation
from rolecall.requests.request import field_of

Message = Mapping[str, Any]
Change = Callable[[Conversation], Conversation]


class Rewriting(NamedTuple):
    says: str
    """Completes "The server …"."""
    apply: Change
    usual: bool = True
    """False if only some builds or settings of the server do it, and not those that an export starts."""
    reply: Literal["", "text", "ids"] = ""
    """How the last message follows the prompt: as text that is tokenized with it, or as IDs of its own."""
    fault: Literal["", "reasoning-effort"] = ""
    """Set if a server that does this overrides the template, and so differs from it."""


def received(conversation: Conversation, rewritings: Iterable[Rewriting]) -> Conversation:
    """As the template gets it from a server that was started with an export's command."""
    for each in rewritings:
        if each.usual:
            conversation = each.apply(conversation)
    return conversation


def each_message(change: Callable[[Message], Message]) -> Change:
    return lambda conversation: replace(conversation, messages=list(map(change, conversation.messages)))


def each_function(change: Callable[[Message], Message]) -> Change:
    def apply(conversation: Conversation) -> Conversation:
        tools = conversation.tools and [
            {"type": "function", "function": change(tool["function"])}
            if isinstance(tool.get("function"), dict)
            else tool
            for tool in conversation.tools
        ]
        return replace(conversation, tools=tools)

    return apply


def ends_with_reply(conversation: Conversation) -> bool:
    return bool(conversation.messages) and conversation.messages[-1].get("role") == "assistant"


def before_reply(conversation: Conversation) -> Conversation:
    """The conversation that asks for its last message, if that is a reply."""
    if not ends_with_reply(conversation):
        return conversation
    messages = conversation.messages[:-1]
    return replace(conversation, messages=messages, add_generation_prompt=True, continue_final_message=False)


def parts_of(message: Message) -> list[dict[str, Any]]:
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def texts_of(message: Message) -> list[str]:
    return [part["text"] for part in parts_of(message)]


def is_text(conversation: Conversation) -> bool:
    """Without images, audio or video, whose tokens a server's processor decides."""
    messages = conversation.with_joined_parts().messages
    return all(isinstance(message.get("content") or "", str) for message in messages)


def joins_parts(says: str, join: Callable[[list[str]], str]) -> Rewriting:
    joined = each_message(lambda message: {**message, "content": join(texts_of(message))})
    return Rewriting(f"joins text parts with {says}", lambda each: joined(each) if _has_parts(each) else each)


def keeps_fields(known: Callable[[Message], Collection[str]]) -> Rewriting:
    def kept(message: Message) -> Message:
        return {name: value for name, value in message.items() if name in known(message)}

    return Rewriting("drops the fields of a message that it does not know", each_message(kept))


def effort_as(*switches: str) -> Rewriting:
    def apply(conversation: Conversation) -> Conversation:
        if (effort := field_of(conversation, "reasoning_effort")) is None:
            return conversation
        variables = {**dict.fromkeys(switches, effort != "none"), **conversation.variables}
        return replace(conversation, variables=variables)

    return Rewriting(f"turns `reasoning_effort` into `{switches[0]}`", apply, fault="reasoning-effort")


def _has_parts(conversation: Conversation) -> bool:
    return any(isinstance(message.get("content"), list) for message in conversation.messages)


def _as_system(message: Message) -> Message:
    return {**message, "role": "system"} if message.get("role") == "developer" else message


def _without_empty_fields(conversation: Conversation) -> Conversation:
    messages = [
        {name: value for name, value in message.items() if value not in (None, [])}
        | {"content": message.get("content") or ""}
        for message in conversation.messages
    ]
    return replace(conversation, messages=messages, tools=conversation.tools or None)


PARSES_ARGUMENTS = Rewriting("parses tool-call arguments", Conversation.with_parsed_arguments)
DEVELOPER_AS_SYSTEM = Rewriting("turns the developer role into system", each_message(_as_system))
DROPS_EMPTY = Rewriting("drops empty fields and makes null content empty", _without_empty_fields)
DROPS_DOCUMENTS = Rewriting("drops documents", lambda conversation: replace(conversation, documents=None))
