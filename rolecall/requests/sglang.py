"""What the chat route of SGLang 1.0 does to a request."""

import re
from collections.abc import Collection
from dataclasses import replace

from rolecall.conversation import Conversation
from rolecall.requests import rewriting
from rolecall.requests.request import field_of
from rolecall.requests.rewriting import Message, Rewriting, each_function, each_message

_TAKES_PARTS = re.compile(
    r"""image|audio|video|vision|\bfor\s[^%]*?\sin\s+(message|msg|m)(\.content\b|\[['"]content['"]\])"""
)
_FIELDS = ("role", "content", "tool_call_id", "name", "phase", "reasoning_content", "tool_calls", "tools")
_FILLED_IN = ("description", "name", "parameters")
_FUNCTION_FIELDS = (*_FILLED_IN, "strict", "defer_loading")


def rewritings(source: str) -> list[Rewriting]:
    """What it does to a last reply is not `usual`: its tokenize route can be asked to leave one alone."""
    return [
        rewriting.PARSES_ARGUMENTS,
        Rewriting("reads `reasoning` as `reasoning_content`", each_message(_with_reasoning)),
        rewriting.keeps_fields(_known),
        Rewriting("rewrites each tool's fields", each_function(_with_its_fields)),
        Rewriting("shows only the tools that `tool_choice` allows", _with_chosen_tools),
        Rewriting("joins a result's text parts with a space", each_message(_with_joined_result))
        if _TAKES_PARTS.search(source)
        else rewriting.joins_parts("a space", " ".join),
        rewriting.DROPS_EMPTY,
        rewriting.DROPS_DOCUMENTS,
        rewriting.effort_as("enable_thinking", "thinking"),
        Rewriting("gives a last reply to the user", _reply_as_question, usual=False),
        Rewriting(
            "continues a reply by putting its tokens after the generation prompt",
            _before_continued,
            usual=False,
            reply="ids",
        ),
    ]


def _known(message: Message) -> Collection[str]:
    return ("role", "content") if message.get("role") == "user" else _FIELDS


def _with_reasoning(message: Message) -> Message:
    if message.get("reasoning_content") is not None or not isinstance(message.get("reasoning"), str):
        return message
    return {**message, "reasoning_content": message["reasoning"]}


def _with_its_fields(function: Message) -> Message:
    known = {name: value for name, value in function.items() if name in _FUNCTION_FIELDS}
    kept = {name: value for name, value in known.items() if value is not None or name in _FILLED_IN}
    return kept | {name: function.get(name) for name in _FILLED_IN}


def _with_chosen_tools(conversation: Conversation) -> Conversation:
    match field_of(conversation, "tool_choice"):
        case "none":
            return replace(conversation, tools=None)
        case {"function": {"name": name}}:
            tools = [
                tool for tool in conversation.tools or () if tool.get("function", {}).get("name") == name
            ]
            return replace(conversation, tools=tools or None)
    return conversation


def _with_joined_result(message: Message) -> Message:
    is_result = message.get("role") == "tool"
    return {**message, "content": " ".join(rewriting.texts_of(message))} if is_result else message


def _reply_as_question(conversation: Conversation) -> Conversation:
    if not (rewriting.ends_with_reply(conversation) and conversation.add_generation_prompt):
        return conversation
    *earlier, last = conversation.messages
    if last.get("reasoning_content") is not None:
        return conversation
    return replace(conversation, messages=[*earlier, {"role": "user", "content": last.get("content") or ""}])


def _before_continued(conversation: Conversation) -> Conversation:
    return rewriting.before_reply(conversation) if conversation.continue_final_message else conversation
