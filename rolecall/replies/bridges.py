"""What a template writes after a reply for the messages that follow it."""

from bisect import bisect_right
from typing import NamedTuple

from rolecall.conversation import Conversation
from rolecall.masks import Recipe, RenderedChat, replies_of
from rolecall.masks.inputs import end_of_input
from rolecall.origin import Rendered

_STRIPS = "The template would leave out reasoning that these IDs hold."
_REWRITES = "The template would now write earlier turns in another way than these IDs have them."


class Bridge(NamedTuple):
    """`rendered` starts at `close`, the last thing that the template writes to end the reply."""

    rendered: Rendered
    close: str
    is_header: bool  # Whether `close` opens the next turn, and so depends on its role.
    rewritten: str | None

    @property
    def outcome(self) -> tuple[object, ...]:
        return self.rendered.text, *self[1:]

    @property
    def own_text(self) -> str:
        """Without what the messages wrote."""
        text, ends, origins = self.rendered
        spans = zip([0, *ends], ends, origins, strict=False)
        return "".join(text[start:end] for start, end, origin in spans if origin.kind != "input")


def bridge(recipe: Recipe, conversation: Conversation, index: int, signs: tuple[str, ...]) -> Bridge:
    """For the reply at `index`. `signs` are texts that were sampled as, or for, its reasoning."""
    chat = RenderedChat(recipe, conversation)
    (reply,), whole = replies_of(chat, [index]), chat.whole
    written = whole.text[reply.start : reply.end]
    close = next((stop for stop in sorted(recipe.stops, key=len)[::-1] if written.endswith(stop)), None)
    is_header = False
    if close and (finished := chat.up_to(index + 1, False)) and close not in finished.text[-2 * len(close) :]:
        is_header = close not in finished.text[end_of_input(finished.rendered) :]
    if close is None:
        own = whole.text[max(reply.start, chat.inputs.end_before(reply.end + 1)) : reply.end]
        close = own[own.rfind("<") :] if "<" in own else own
    is_stripped = any(
        sign not in whole.text[chat.inputs.end_before(reply.start) : reply.end] for sign in signs
    )
    rewritten = _STRIPS if is_stripped else _REWRITES if reply.differs == "prompt" else None
    return Bridge(_from(whole, reply.end - len(close)), close, is_header, rewritten)


def _from(rendered: Rendered, start: int) -> Rendered:
    first = bisect_right(rendered.ends, start)
    ends = [end - start for end in rendered.ends[first:]]
    return Rendered(rendered.text[start:], ends, rendered.origins[first:])
