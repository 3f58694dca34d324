"""A reply as a server logged it, read as the answer to a conversation."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from rolecall.conversation import Conversation
from rolecall.errors import ConversationError
from rolecall.replies.reply import Reply
from rolecall.replies.rerendering import Rerendering, message_of, rerender
from rolecall.tokens.logged_ids import IGNORED_LABEL, are_only_ids, read_rows

if TYPE_CHECKING:
    from rolecall.template import Template

Form = Literal["auto", "text", "ids"]


class Answer(NamedTuple):
    """`rerendering` is None without a conversation."""

    reply: Reply
    rerendering: Rerendering | None = None


def written_in(text: str, form: Form = "auto") -> str | list[int]:
    """Unless told, it takes a text for IDs only if that holds nothing else."""
    if form != "text" and (found := _of_response(text)) is not None:
        if isinstance(found, str):
            return found
        text = json.dumps(found)
    if form == "text" or (form == "auto" and not are_only_ids(text)):
        return text
    rows = read_rows(text)
    rows = [row for row in rows if not row.name.startswith(("prompt", "input"))] or rows
    if len(rows) > 1:
        raise ConversationError(f"This holds {len(rows):,} rows of IDs. Give those of one reply.")
    return [each for each in rows[0].values if each != IGNORED_LABEL]


def _of_response(text: str) -> object:
    """The IDs or the text of its one choice, if it is a server's whole response."""
    try:
        [choice] = json.loads(text)["choices"]
        return choice.get("token_ids") or choice["text"]
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        return None


def read(
    template: Template, written: str | list[int], conversation: Conversation | None, stopped: bool = False
) -> Answer:
    """As on a server, the conversation gets the generation prompt unless it continues a message."""
    if conversation is None:
        return Answer(template.parse(written, stopped=stopped))
    asking = replace(conversation, add_generation_prompt=not conversation.continue_final_message)
    prompt = template.encode_conversation(asking, offsets=True)
    reply = template.parse(written, prompt, asking.tools, stopped)
    again = rerender(template, asking, prompt, written, reply)
    return Answer(replace(reply, message=message_of(asking, reply)), again)
