"""A prompt that ends inside a tool call, so that the model can only go on with it."""

import secrets
import string

from rolecall.conversation import Conversation
from rolecall.gateway.errors import unsupported
from rolecall.replies.samples import Writer
from rolecall.template import Template
from rolecall.tokens.encoding import Encoding

_ANY_TOOL, _KEY = "qzanytool", "qzanykey"
_CANNOT = "The template writes no tool call that can be opened and read back."


def new_id() -> str:
    """The strictest templates take exactly nine letters or digits."""
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))


def opened(
    template: Template, conversation: Conversation, names: list[str], writer: Writer
) -> tuple[list[int], Conversation, Encoding]:
    """The template writes a whole call, and the IDs are cut where the model must take over.

    That is before the name if there is a choice, and otherwise just after it. Also gives what was encoded.
    """
    name = names[0] if len(names) == 1 else _ANY_TOOL
    call = {"id": new_id(), "type": "function", "function": {"name": name, "arguments": {_KEY: "0"}}}
    reply = writer.fitted({"role": "assistant", "content": "", "tool_calls": [call]})
    whole = conversation.changed(messages=[*conversation.messages, reply], add_generation_prompt=False)
    whole = template.fitted(whole.changed(joined_parts=[]))
    encoding = template.encode_conversation(whole)
    ids = encoding.ids
    if _KEY not in encoding.text:
        raise unsupported("tool_choice", _CANNOT)
    if name == _ANY_TOOL:
        cut = len(ids)
        for _ in range(encoding.text.count(name)):  # A format may have it twice.
            cut, _end = _place(template, ids, name, cut)
        cut = _without_joint(template, ids, cut, names)
    else:
        key, _end = _place(template, ids, _KEY, len(ids))
        cut = min(_place(template, ids, name, key)[1] + 1, key)
    read = template.parse(ids[cut:], prompt=ids[:cut], stopped=True).message.get("tool_calls", ())
    if [each["function"]["name"] for each in read] != [name]:
        raise unsupported("tool_choice", _CANNOT)
    return ids[:cut], whole, encoding


def _place(template: Template, ids: list[int], word: str, before: int) -> tuple[int, int]:
    """The token in which the last such word starts, and the one in which the character after it is."""
    pieces, wanted, tail = template.vocabulary.pieces, word.encode(), b""
    for first in reversed(range(max(before - 1000, 0), before)):
        tail = pieces[ids[first]] + tail
        if (left := tail.rfind(wanted)) >= 0:
            left, last = left + len(wanted), first
            while last < before and (left := left - len(pieces[ids[last]])) >= 0:
                last += 1
            return first, last
    raise unsupported("tool_choice", _CANNOT)


def _without_joint(template: Template, ids: list[int], cut: int, names: list[str]) -> int:
    """One token sooner if that one joins with the start of a real name, as `=` does in `=get`."""
    before = template.decode(ids[cut - 1 : cut])
    firsts = (template.encode_text(before + name).ids for name in names)
    alone = template.encode_text(before).ids
    return cut - any(each[: len(alone)] != alone for each in firsts)
