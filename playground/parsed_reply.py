"""A reply as the Reply card shows it: its parts, its problems, and the message to add."""

import json
from typing import Any

from playground.chat import row_of
from rolecall import Template
from rolecall.conversation import Conversation, functions_called
from rolecall.replies import logged


def parsed_reply(
    template: Template, conversation: Conversation, written: str | list[int], stopped: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What to draw, and what the page's script needs to add the message."""
    reply, again = logged.read(template, written, conversation, stopped)
    calls = [
        (each["name"], json.dumps(each["arguments"], ensure_ascii=False))
        for each in functions_called(reply.message)
    ]
    is_empty = not (calls or reply.message["content"] or reply.message.get("reasoning_content"))
    # A continued field other than the content is not what the parser reads.
    may_add = not is_empty and not isinstance(conversation.continue_final_message, str)
    pieces = list(reply.pieces(with_problems=True))
    shown = {"reply": reply, "pieces": pieces, "calls": calls, "again": again, "may_add": may_add}
    shown["count"] = None if isinstance(written, str) else len(written)
    continues = bool(conversation.continue_final_message)
    return shown, {"message": row_of(reply.message).model_dump(), "continues": continues}
