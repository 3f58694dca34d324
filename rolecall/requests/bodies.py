"""One body, as the library, the commands, the playground and the API take it. It is read as a row is."""

import dataclasses
from typing import Any, NamedTuple

from rolecall.conversation import OPTIONS, Conversation, schema_of
from rolecall.errors import ConversationError
from rolecall.io.plain import PlainCopier
from rolecall.origin import Rendered
from rolecall.placement import Loss, losses_in
from rolecall.requests import columns, shapes
from rolecall.requests.notes import Reading, says_nothing
from rolecall.template import Template

_NO_BODY = "This is no list of messages, request body or row."
_WRITTEN = ("messages", "tools", "documents", "chat_template_kwargs", "reasoning_effort", *OPTIONS)


class Body(NamedTuple):
    """`unread` has a sentence for each field that was not read.

    Those that are also in `passed_on` are about a message's own fields, which a template may yet write.
    """

    conversation: Conversation
    unread: tuple[str, ...] = ()
    passed_on: frozenset[str] = frozenset()

    @property
    def left_out(self) -> list[str]:
        return [sentence for sentence in self.unread if sentence not in self.passed_on]

    def account(self, template: Template, rendered: Rendered) -> tuple[list[Loss], list[str]]:
        """The grave losses of its prompt, and the fields that neither the reader nor the template read."""
        losses = list(losses_in(template.fitted(self.conversation), rendered, template.render_conversation))
        fields = (str(loss) for loss in losses if loss.kind == "field" and loss.state == "missing")
        return [loss for loss in losses if loss.is_grave], [*self.left_out, *fields]


def read_body(value: Any, add_generation_prompt: bool = False, as_written: bool = False) -> Body:
    """`add_generation_prompt` holds unless the body says otherwise."""
    given = {"messages": value} if isinstance(value, list) else value
    if not isinstance(given, dict):
        raise ConversationError(_NO_BODY)
    reading = Reading(is_strict=False)
    if as_written or given.get("messages") == []:
        conversation = Conversation.as_written(given, add_generation_prompt)
        filled = (str(key) for key, each in given.items() if not says_nothing(key, each))
        columns.note_unread((key for key in filled if key not in _WRITTEN), reading)
    else:
        conversation = Conversation.as_written(_read(given, reading), add_generation_prompt)
    return Body(conversation, tuple(sentence for _, sentence in reading.notes), frozenset(reading.passed_on))


def read_case(value: Any, as_written: bool = False) -> Body:
    """As on a server, one that does not end with a reply asks for one."""
    body = read_body(value, True, as_written)
    messages = body.conversation.messages
    is_told = isinstance(value, dict) and value.get("add_generation_prompt") is not None
    if is_told or (messages and messages[-1].get("role") != "assistant"):
        return body
    return body._replace(conversation=dataclasses.replace(body.conversation, add_generation_prompt=False))


def unread_fields(given: dict[str, Any]) -> dict[str, Any]:
    """What a body has beside the fields that its conversation is made of."""
    return {key: value for key, value in shapes.unread(given, _shape(given)).items() if key not in OPTIONS}


def _read(given: dict[str, Any], reading: Reading) -> dict[str, Any]:
    """Only a single body may set the clock or the prompt's end: a run sets them for all of its rows."""
    request = columns.request_of({str(key): each for key, each in given.items()})
    options = {key: each[key] for each in (request, given) for key in OPTIONS if key in each}
    row = _plain(given)
    if (name := columns.meanings(row).get("body")) and "body" not in columns.fields_of(row):
        row[name] = _plain(request)
    return options | shapes.body_of(row, _shape(row), False, reading)


def _plain(given: dict[str, Any]) -> dict[str, Any]:
    """A program's body may hold its client's objects, tuples, and functions as tools."""
    copier, row = PlainCopier(), {}
    for key, value in given.items():
        if key == "tools" and isinstance(value, list | tuple):
            row[key] = copier.copy([schema_of(tool) for tool in value], key)
        elif key not in OPTIONS:
            row[str(key)] = copier.copy(list(value) if isinstance(value, tuple) else value, str(key))
    return row


def _shape(row: dict[str, Any]) -> shapes.Shape:
    if shape := shapes.shape_of(row):
        return shape
    if "messages" in columns.fields_of(row):
        return "messages"
    raise ConversationError(f"{_NO_BODY} Its fields: {columns.listed(row)}. {shapes.EXPECTED}")
