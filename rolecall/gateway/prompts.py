"""A request to the IDs of its prompt. This runs in a worker, since a template may hang."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import msgspec
from cachetools import LRUCache

from rolecall.conversation import Conversation
from rolecall.errors import TemplateError
from rolecall.gateway import forced_calls
from rolecall.gateway.errors import ApiError, invalid, unsupported
from rolecall.gateway.messages import Messages
from rolecall.gateway.request import ChatRequest
from rolecall.placement import losses_in
from rolecall.placement.glance import has_schemas, is_plainly_kept
from rolecall.render.syntax import spelling
from rolecall.replies.derived import writer_for
from rolecall.replies.samples import NAMES, Message, Writer, reply
from rolecall.template import Template, replying
from rolecall.tokens.encoding import Encoding

_SWITCHES = ("enable_thinking", "thinking")
_END = 512
_ToolLoss = Literal["grave", "lesser"] | None


class Prompt(NamedTuple):
    """`json` is the list of its IDs. `end` has as many of the last ones as a parser needs.

    `trimmed` is the whitespace that a continued reply ends with, and the prompt lacks.
    """

    json: bytes
    size: int
    end: list[int]
    is_continued: bool
    trimmed: str
    takes_one_call: bool


class Prompter:
    def __init__(self, template: Template) -> None:
        self._template = template
        recipe = replying.recipe_of(template)
        # `Template.fitted` gives text as parts, to any role that needs it.
        self._writer = replace(writer_for(recipe) or Writer(recipe), in_parts=False)
        # A reply must be one that the template takes back in the next request.
        self._writes_parallel_calls = self._writer.write(reply(calls=[{}, {}])).has(NAMES[1])
        self._spellings = {name: spelling(source) for name, source in template.sources.items()}
        self._tool_losses: LRUCache[bytes, _ToolLoss] = LRUCache(1000)

    def prompt(self, request: ChatRequest) -> tuple[Prompt, Callable[[], list[str]]]:
        """Also gives its account, which refuses a grave loss, and names what the gateway counts."""
        given = Messages(request.messages)
        conversation = self._conversation(request, given)
        if request.must_call:
            ids, conversation, encoding = forced_calls.opened(
                self._template, conversation, request.must_call, self._writer
            )
        else:
            encoding = self._template.encode_conversation(conversation)
            ids = encoding.ids
        field = conversation.continue_final_message
        begun = given.read[-1][field] if isinstance(field, str) else ""
        spaces = begun[len(begun.rstrip()) :]
        prompt = Prompt(
            msgspec.json.encode(ids),
            len(ids),
            ids if field else ids[-_END:],
            is_continued=bool(field),
            trimmed="" if encoding.text.endswith(spaces) else spaces,
            takes_one_call=request.takes_one_call or not self._writes_parallel_calls,
        )
        return prompt, partial(self._account, given, conversation, encoding)

    def _account(self, given: Messages, conversation: Conversation, encoding: Encoding) -> list[str]:
        of_tools = self._tool_loss(conversation.tools, encoding.text)
        lesser = self._lesser(conversation, encoding, of_tools)
        counted = ["neutralized"] * bool(encoding.neutralized) + ["lost_schema"] * (of_tools == "lesser")
        return [*{*counted, *lesser, *_lesser_losses(given.read, encoding.text)}]

    def _conversation(self, request: ChatRequest, given: Messages) -> Conversation:
        tools = [{"type": "function", **tool} for tool in request.offered] or None
        spelled = self._spellings[self._template.source_name(Conversation([]).changed(tools=tools))]
        is_continued = bool(request.continue_final_message or given.is_prefix)
        if is_continued and (given.read[-1]["role"] != "assistant" or "tool_calls" in given.read[-1]):
            raise invalid("continue_final_message", "needs a last message that is the assistant's text.")
        if is_continued and (request.must_call or request.schema):
            field = "tool_choice" if request.must_call else "response_format"
            raise unsupported(field, "It decides how a reply begins, and this one has begun.")
        if request.add_generation_prompt is False and not is_continued:
            raise unsupported("add_generation_prompt", "To go on with a reply, set `continue_final_message`.")
        variables = self._switches(request, spelled.free_variables) | (request.chat_template_kwargs or {})
        messages = [self._fitted(each, "developer" in spelled.strings) for each in given.read]
        return self._template.fitted(
            Conversation(
                messages,
                tools,
                request.documents or None,
                add_generation_prompt=not is_continued,
                continue_final_message=is_continued and self._continued_field(given.read[-1]),
                variables=variables,
                joined_parts=given.joined,
            )
        )

    def _continued_field(self, last: Message) -> str:
        reasoning = self._template.reply_format.reasoning
        opening, close = (reasoning.open.strip(), reasoning.close.strip()) if reasoning else ("", "")
        if opening and last["content"].lstrip().startswith(opening) and close not in last["content"]:
            raise invalid(
                "messages", "ends inside reasoning. Give that as `reasoning_content`, with no text."
            )
        return "reasoning_content" if "reasoning_content" in last and not last["content"] else "content"

    def _fitted(self, message: Message, has_developer: bool) -> Message:
        if message["role"] == "assistant":
            return self._writer.fitted(message)
        return (
            message | {"role": "system"} if message["role"] == "developer" and not has_developer else message
        )

    def _switches(self, request: ChatRequest, read: frozenset[str]) -> dict[str, Any]:
        if (effort := request.effort) is None:
            return {}
        switches: dict[str, Any] = {name: effort != "none" for name in _SWITCHES if name in read}
        if "reasoning_effort" in read and (effort != "none" or not switches):
            switches["reasoning_effort"] = effort
        if not switches and (effort != "none" or self._template.reply_format.reasoning):
            field = "reasoning_effort" if request.reasoning_effort else "reasoning"
            raise unsupported(field, "The template has no switch for reasoning.")
        return switches

    def _lesser(self, conversation: Conversation, encoding: Encoding, of_tools: _ToolLoss) -> list[str]:
        """Refuses a grave loss. Of the lesser ones, only this finds reasoning that was in a reply's text."""
        if of_tools != "grave" and is_plainly_kept(conversation, encoding.text, self._template.text_of):
            return []
        losses = list(losses_in(conversation, encoding.rendered))
        if loss := next((each for each in losses if each.is_grave), None):
            said = f"{loss} The model would answer without `{loss.path}`."
            raise ApiError(400, "input_would_be_lost", said, loss.path)
        return [
            "lost_reasoning"
            for each in losses
            if each.kind == "reasoning in content" and each.state == "missing"
        ]

    def _tool_loss(self, tools: Sequence[Any] | None, text: str) -> _ToolLoss:
        """An app sends the same tools again and again, so each list is tried once, in a short chat."""
        if not tools or has_schemas(tools, text):
            return None
        key = hashlib.sha256(msgspec.json.encode(tools)).digest()
        if key not in self._tool_losses:
            short = Conversation([{"role": "user", "content": "Hi"}], tools, joined_parts=[])
            try:
                losses = losses_in(self._template.fitted(short), self._template.render_conversation(short))
                grave = [each.is_grave for each in losses if each.path.startswith("tools")]
            except TemplateError:
                grave = [True]
            self._tool_losses[key] = "grave" if any(grave) else "lesser" if grave else None
        return self._tool_losses[key]


def _lesser_losses(messages: list[Message], text: str) -> list[str]:
    """By the earliest of each kind, which is the first that a template leaves out."""
    earliest = {
        "lost_name": next((each["name"] for each in messages if "name" in each), ""),
        "lost_id": next((each["tool_call_id"] for each in messages if "tool_call_id" in each), ""),
        "lost_reasoning": next(
            (each["reasoning_content"] for each in messages if "reasoning_content" in each), ""
        ),
    }
    return [kind for kind, given in earliest.items() if given.strip().partition("\n")[0] not in text]
