"""Notes about input that the template leaves out or changes without saying so."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice

from django.utils.html import format_html

from playground.notes import Note, code
from rolecall.conversation import REASONING_FIELDS, Conversation
from rolecall.origin import Rendered
from rolecall.placement import Loss, Render, losses_in

MOST_NOTES = 5
_FIELDS = ("role", "content", "tool_calls", *REASONING_FIELDS)


def about_losses(
    conversation: Conversation, rendered: Rendered, roles: Sequence[str], render: Render | None = None
) -> list[Note]:
    losses = list(losses_in(conversation, rendered, render))
    shown = list(islice(filter(_is_worth_a_note, losses), MOST_NOTES + 1))
    notes = [Note("lost", "warn", _text(loss, conversation, roles), loss.path) for loss in shown[:MOST_NOTES]]
    more = [Note("lost", "warn", "More of the input is missing too.")] if shown[MOST_NOTES:] else []
    return [*notes, *more, *_about_reasoning(losses)]


def _is_worth_a_note(loss: Loss) -> bool:
    """A field that no template knows may be a typo."""
    return loss.is_grave or (loss.kind == "field" and loss.state == "missing")


def _text(loss: Loss, conversation: Conversation, roles: Sequence[str]) -> str:
    if loss.kind == "field" and loss.state == "missing":
        key, _, place = loss.what.removeprefix("the field ").rpartition(" of ")
        text = "The template leaves out the field {} of {}. {}"
        return format_html(text, code(key), place, _suggestion(key, _FIELDS))
    if loss.kind == "message" and loss.message is not None:
        role = _about_role(conversation.messages[loss.message].get("role"), roles)
        return format_html("{} {}", loss._replace(what=f"message {loss.message + 1}"), role)
    return format_html("{}", loss)


def _about_reasoning(losses: list[Loss]) -> list[Note]:
    lost = [loss for loss in losses if loss.kind.startswith("reasoning") and loss.state == "missing"]
    if not lost:
        return []
    more = f" and of {len(lost) - 1:,} more" * (len(lost) > 1)
    text = f"The template leaves out {lost[0].what}{more}. Many templates do so on purpose."
    return [Note("input", "info", text, f"messages[{lost[0].message}]")]


def _about_role(role: object, roles: Sequence[str]) -> str:
    if not isinstance(role, str) or not role:
        return "It has no role."
    if role in roles:
        return format_html("Its role is {}.", code(role))
    return format_html("It does not know the role {}. {}", code(role[:80]), _suggestion(role, roles))


def _suggestion(word: str, known: Sequence[str]) -> str:
    near = [] if word in known else get_close_matches(word[:80].lower(), known, 1)
    return format_html("Did you mean {}?", code(near[0])) if near else ""
