"""The examples that a row is split into."""

from collections.abc import Iterator, Sequence

from rolecall.masks import Chat, Mask, fewest, mask_of
from rolecall.runs.methods import Replies


def parts_of(chat: Chat, trained: Sequence[int], replies: Replies) -> Iterator[tuple[Chat, Mask]]:
    """Each as a chat and its mask, the longest first."""
    if replies == "fewest":
        for part, own in fewest(chat, trained):
            mask = mask_of(part, own)
            # A reply that still differs from its newest form lacks only an empty reasoning block.
            kept = [each._replace(differs=None) if each.differs == "reply" else each for each in mask.replies]
            yield part, mask._replace(replies=kept)
    elif replies == "each" and trained:
        for index in reversed(trained):
            part = chat.first(index + 1)
            yield part, mask_of(part, [index])
    else:
        yield chat, mask_of(chat, trained)
