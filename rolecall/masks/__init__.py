"""Loss masks: the parts of a prompt that a model is trained to write."""

from collections.abc import Sequence
from typing import NamedTuple

from rolecall.conversation import Conversation
from rolecall.masks import tags
from rolecall.masks.chat import Chat, Recipe, RenderedChat, trained_replies
from rolecall.masks.derive import Reply, Span, replies_of
from rolecall.masks.splits import fewest
from rolecall.origin import Rendered


class Mask(NamedTuple):
    """The trained characters of a chat's text, and the trained replies as they were derived."""

    spans: list[Span]
    replies: list[Reply]


def mask_of(chat: Chat, trained: Sequence[int]) -> Mask:
    """For these messages. The template's `{% generation %}` tags decide where it has them."""
    replies = replies_of(chat, trained)
    tagged = tags.spans_of(chat) if replies else None
    if tagged is None:
        return Mask([(reply.start, reply.end) for reply in replies if reply.start < reply.end], replies)
    if len(trained) < chat.roles.count("assistant"):
        tagged = [span for span in tagged if any(_overlap(span, reply) for reply in replies)]
    return Mask(tagged, replies)


def spans_in(recipe: Recipe, conversation: Conversation, rendered: Rendered) -> list[Span]:
    """For all the replies of a conversation that has been rendered."""
    return mask_of(RenderedChat(recipe, conversation, rendered), trained_replies(conversation.messages)).spans


def _overlap(span: Span, reply: Reply) -> bool:
    return span[0] < reply.end and reply.start < span[1]


__all__ = [
    "Chat",
    "Mask",
    "Recipe",
    "RenderedChat",
    "Span",
    "fewest",
    "mask_of",
    "replies_of",
    "spans_in",
    "trained_replies",
]
