"""A reference reply as tokens, after the prompt that a server would give the model."""

import dataclasses
import itertools
import re
from collections.abc import Iterable

from rolecall.conversation import Conversation
from rolecall.errors import ConversationError
from rolecall.probes import REPLY
from rolecall.runs.models.generator import Reference
from rolecall.runs.models.prompts import Message
from rolecall.template import Template
from rolecall.tokens.encoding import Encoding, Token

_FIELD = re.compile(r"messages\[\d+\]\.(?!role\b)(\w+)")


def reference_of(template: Template, conversation: Conversation, reply: Message) -> Reference:
    prompt = template.encode_conversation(conversation.with_parsed_arguments(), offsets=True)
    finished = _finished(template, conversation, reply)
    parts = _parts(_masked(finished))
    if not parts:
        raise ConversationError("The template writes nothing of the reference reply, or its weight is 0.")
    if finished.text.startswith(prompt.text):
        pairs = zip(finished.tokens, finished.assistant_mask, strict=True)
        ids, mask = finished.ids, [int(bit and token.end > len(prompt.text)) for token, bit in pairs]
    else:
        # The generation prompt is not how the template opens a finished reply. A typo in it must still count.
        own = _without_opening(_masked(finished), _masked(_finished(template, conversation, REPLY)))
        ids, mask = prompt.ids + own, [0] * len(prompt.ids) + [1] * len(own)
    mask[0] = 0
    if not any(mask):
        raise ConversationError("The template writes the reference reply into its own prompt.")
    end = len(mask) - mask[::-1].index(1)
    return Reference(ids[:end], mask[:end], parts)


def _finished(template: Template, conversation: Conversation, reply: Message) -> Encoding:
    """A weight of 0 keeps the earlier replies out of the mask."""
    earlier = [
        {**message, "weight": 0} if message.get("role") == "assistant" else message
        for message in conversation.messages
    ]
    finished = dataclasses.replace(conversation, messages=[*earlier, reply], add_generation_prompt=False)
    return template.encode_conversation(finished.with_parsed_arguments(), offsets=True)


def _masked(encoding: Encoding) -> list[Token]:
    return list(itertools.compress(encoding.tokens, encoding.assistant_mask))


def _without_opening(tokens: list[Token], plain: list[Token]) -> list[int]:
    """Less what the template also writes before the text of a plain reply."""
    pairs = zip(tokens, plain, strict=False)
    shared = itertools.takewhile(lambda pair: pair[0].id == pair[1].id and not _parts(pair), pairs)
    return [token.id for token in tokens[len(list(shared)) :]]


def _parts(tokens: Iterable[Token]) -> frozenset[str]:
    found = (_FIELD.match(token.origin.path or "") for token in tokens)
    return frozenset(match[1] for match in found if match)
