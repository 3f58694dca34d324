"""What llama-server (build 9222) does to a request. The tests hold this to the real server."""

from dataclasses import replace

from rolecall.conversation import Conversation
from rolecall.requests import rewriting
from rolecall.requests.rewriting import Message, Rewriting, each_function, each_message

_FIELDS = ("role", "content", "reasoning_content", "name", "tool_calls", "tool_call_id")
_LEAVES_OPEN = "leaves a last reply open"


def rewritings(source: str) -> list[Rewriting]:
    """An export's `--no-prefill-assistant` closes a last reply, so leaving it open is not `usual`."""
    return [
        rewriting.PARSES_ARGUMENTS,
        rewriting.keeps_fields(lambda _: _FIELDS),
        Rewriting("rewrites each tool's fields", each_function(_in_its_order)),
        rewriting.joins_parts("a newline", "\n".join),
        # Only gpt-oss, which the server knows by this token, keeps its developer role.
        *[rewriting.DEVELOPER_AS_SYSTEM] * ("<|channel|>" not in source),
        rewriting.DROPS_EMPTY,
        Rewriting("drops empty reasoning", each_message(_without_empty_text)),
        rewriting.DROPS_DOCUMENTS,
        Rewriting(_LEAVES_OPEN, rewriting.before_reply, usual=False, reply="text"),
        Rewriting(_LEAVES_OPEN, _continued, usual=False),
    ]


def is_accepted(request: Conversation) -> bool:
    """It turns down a null for the reasoning, and media written as transformers writes them."""
    has_null = any(message.get("reasoning_content", "") is None for message in request.messages)
    return not has_null and rewriting.is_text(request)


def _in_its_order(function: Message) -> Message:
    return {
        "name": function.get("name"),
        "description": function.get("description", ""),
        "parameters": function.get("parameters", {}),
    }


def _without_empty_text(message: Message) -> Message:
    return {name: value for name, value in message.items() if value != "" or name == "content"}


def _continued(conversation: Conversation) -> Conversation:
    """Where the template has reasoning, the open reply keeps that, and it never keeps its calls."""
    if not rewriting.ends_with_reply(conversation):
        return conversation
    *earlier, last = conversation.messages
    reply = {name: value for name, value in last.items() if name != "tool_calls"}
    messages = [*earlier, reply | {"content": last.get("content") or ""}]
    return replace(conversation, messages=messages, add_generation_prompt=False, continue_final_message=True)
