"""Whether a parsed reply renders back to what the model wrote. If not, a server's prefix cache ends there."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from rolecall.conversation import Conversation
from rolecall.errors import RolecallError
from rolecall.io.prefixes import shared_length
from rolecall.replies.reply import Reply
from rolecall.tokens.encoding import Encoding
from rolecall.tokens.excerpt import covering

if TYPE_CHECKING:
    from rolecall.template import Template

_TOKENS_SHOWN, _CHARACTERS_SHOWN = 8, 40
_RESULT, _QUESTION = "Done.", "Go on."


@dataclass(frozen=True)
class Difference:
    """`token` counts from 0 at the prompt's start. `written` and `rendered` both follow `before`."""

    token: int
    in_prompt: bool
    before: str
    written: str
    rendered: str
    written_id: int | None = None
    rendered_id: int | None = None


@dataclass(frozen=True)
class Rerendering:
    """A reply that was given as text is at best `same-text`, since other IDs can spell the same text."""

    verdict: Literal["same", "same-text", "differs", "unknown"]
    followed_by: Literal["results", "user"]
    difference: Difference | None = None
    error: str = ""

    def __str__(self) -> str:
        then = "results for its calls" if self.followed_by == "results" else "a user's turn"
        if found := self.difference:
            place = "in the prompt" if found.in_prompt else "in the reply"
            # In text, the model may have left the template's IDs earlier without changing a character.
            bound = " or before" * (found.written_id is None)
            return (
                f"Followed by {then}, it renders back differently, so a server's prefix cache is lost "
                f"at token {found.token + 1:,} ({place}){bound}."
            )
        if self.verdict == "unknown":
            return f"The template cannot render this message followed by {then}. {self.error}"
        if self.verdict == "same-text":
            return f"Followed by {then}, it renders back to the same text. Give its IDs to compare those."
        return f"Followed by {then}, it renders back to the same IDs."

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def rerender(
    template: Template,
    conversation: Conversation,
    prompt: Encoding,
    written: str | Sequence[int],
    reply: Reply,
) -> Rerendering:
    """`prompt` is the conversation's encoding, and `reply` is what `written` was parsed to.

    The next turn is rendered too, since that is when templates strip reasoning.
    """
    message = message_of(conversation, reply)
    followed_by: Literal["results", "user"] = "results" if "tool_calls" in reply.message else "user"
    earlier = conversation.messages[:-1] if conversation.continue_final_message else conversation.messages
    try:
        messages = [*earlier, message, *_following(reply.message)]
        later = replace(conversation.up_to(0, True), messages=messages)
        again = template.encode_conversation(later, offsets=True)
    except RolecallError as error:
        return Rerendering("unknown", followed_by, error=str(error))
    if isinstance(written, str):
        found = _in_text(prompt, _text_through_stop(template, written), again)
        return Rerendering("differs" if found else "same-text", followed_by, found)
    found = _in_ids(template, prompt, through_stop(template, written), again)
    return Rerendering("differs" if found else "same", followed_by, found)


def message_of(conversation: Conversation, reply: Reply) -> dict[str, Any]:
    """The reply's message. If it continues the conversation's last one, it takes that one's place."""
    if not (conversation.continue_final_message and conversation.messages):
        return reply.message
    last = conversation.messages[-1]
    start, content = last.get("content"), reply.message["content"]
    # A parser reads the message's start from the prompt, unless no reply's header stands before it.
    if isinstance(start, str) and start.strip() not in reply.text:
        content = start + content
    return {**last, **reply.message, "role": last.get("role"), "content": content}


def _following(message: dict[str, Any]) -> list[dict[str, Any]]:
    results = [
        {"role": "tool", "tool_call_id": call["id"], "name": call["function"]["name"], "content": _RESULT}
        for call in message.get("tool_calls", ())
    ]
    return results or [{"role": "user", "content": _QUESTION}]


def through_stop(template: Template, ids: Sequence[int]) -> Sequence[int]:
    """What follows the stop is padding, or was never part of this turn."""
    return ids[: next((at + 1 for at, each in enumerate(ids) if each in template.stop_ids), len(ids))]


def _text_through_stop(template: Template, text: str) -> str:
    stops = (template.vocabulary.text(each) for each in template.stop_ids if each in template.control_ids)
    ends = (text.index(stop) + len(stop) for stop in stops if stop and stop in text)
    return text[: min(ends, default=len(text))]


def _first_difference(seen: Sequence[object], again: Sequence[object]) -> int | None:
    """None if `again` starts with all that was seen."""
    shared = shared_length(seen, again)
    return shared if shared < len(seen) else None


def _in_ids(template: Template, prompt: Encoding, ids: Sequence[int], again: Encoding) -> Difference | None:
    seen = [*prompt.ids, *ids]
    if (at := _first_difference(seen, again.ids)) is None:
        return None

    def shown(some: Sequence[int], start: int, end: int) -> str:
        known = template.vocabulary
        pieces = (known.pieces[each] if each in known else "\ufffd".encode() for each in some[start:end])
        return b"".join(pieces).decode(errors="backslashreplace")

    before = shown(seen, max(at - _TOKENS_SHOWN, 0), at)
    written, rendered = (shown(each, at, at + _TOKENS_SHOWN) for each in (seen, again.ids))
    rendered_id = again.ids[at] if at < len(again.ids) else None
    return Difference(at, at < len(prompt.ids), before, written, rendered, seen[at], rendered_id)


def _in_text(prompt: Encoding, text: str, again: Encoding) -> Difference | None:
    seen = prompt.text + text
    if (at := _first_difference(seen, again.text)) is None:
        return None
    written, rendered = (each[at : at + _CHARACTERS_SHOWN] for each in (seen, again.text))
    token, before = covering(again.tokens, at, at).start, seen[max(at - _CHARACTERS_SHOWN, 0) : at]
    return Difference(token, at < len(prompt.text), before, written, rendered)
