"""The fewest examples in which each reply, and all before it, is written as when that reply is the newest."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property

from rolecall.masks import reasoning
from rolecall.masks.chat import Chat
from rolecall.masks.derive import replies_of
from rolecall.masks.places import MOST_RENDERED, kind_of, place_of
from rolecall.origin import Rendered


def fewest(chat: Chat, trained: Sequence[int]) -> Iterator[tuple[Chat, Sequence[int]]]:
    """Each example with the replies that it trains, the longest first.

    An example trains its last reply, and those before it back to the first one that it rewrites.
    """
    if trained and not _Example(chat).holds(trained[-1]):
        chat = chat.first(trained[-1] + 1)
    while count := _Example(chat).rewritten(trained[:-1]):
        yield chat, trained[count:]
        chat, trained = chat.first(trained[count - 1] + 1), trained[:count]
    yield chat, trained


class _Example:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def rewritten(self, replies: Sequence[int]) -> int:
        """How many of these there are, up to the last one that it does not hold."""
        held = len(replies)
        for number in self._samples(replies):
            if not self.holds(replies[number]):
                # The prompts for the replies that were passed over may have had this one in its newest form.
                return bisect_left(replies, True, number + 1, held, key=self.holds)
            held = number
        return 0

    def holds(self, message: int) -> bool:
        """Whether it starts as the chat that ends with this reply does, through the reply's end."""
        chat = self._chat
        finished = chat.up_to(message + 1, False) if message + 1 < len(chat.roles) else None
        if finished is None or chat.whole.text.startswith(finished.text):
            return True
        if self._starts_with(finished.rendered):
            return True
        [reply] = replies_of(chat.first(message + 1), [message])
        return reply.start == reply.end or self._starts_with(finished.rendered.cut(reply.end))

    def _samples(self, replies: Sequence[int]) -> Iterator[int]:
        """From the last: all of them, or in a long chat those at its ends and the last of each kind."""
        seen = set()
        for number in reversed(range(len(replies))):
            kind = (
                kind_of(self._chat, place_of(self._chat, replies[number]))
                if len(replies) >= MOST_RENDERED
                else number
            )
            if kind not in seen or number in (0, len(replies) - 2):
                yield number
            seen.add(kind)

    def _starts_with(self, start: Rendered) -> bool:
        chat = self._chat
        if chat.whole.text.startswith(start.text):
            return True
        block = chat.recipe.empty_reasoning
        text = reasoning.without(block, start) if block else start.text
        return chat.shared(text, self._text) == len(text)

    @cached_property
    def _text(self) -> str:
        block, whole = self._chat.recipe.empty_reasoning, self._chat.whole
        return reasoning.without(block, whole) if block else whole.text
