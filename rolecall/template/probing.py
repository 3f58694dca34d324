"""What a template writes for conversations that are made to find that out."""

from typing import TYPE_CHECKING, Any

from rolecall.conversation import Conversation
from rolecall.errors import LimitError, RolecallError
from rolecall.probes import NOW

if TYPE_CHECKING:
    from rolecall.template import Template


def text_of(template: Template, conversation: Conversation) -> str | None:
    """None if the template refuses the conversation, or fails on it."""
    try:
        return template.render_conversation(conversation).text
    except LimitError:
        raise
    except RolecallError:
        return None


def gaps_around(template: Template, *roles: str, prompt: bool = False, padding: str = "") -> list[str] | None:
    """The text around the messages of a conversation with these roles, if all appear once and in order."""
    marks = [f"Mark{index}of{len(roles)}" for index in range(len(roles))]
    for as_parts in (False, True):
        contents = [_content(padding + mark + padding, as_parts) for mark in marks]
        messages = [{"role": role, "content": content} for role, content in zip(roles, contents, strict=True)]
        rest = text_of(template, Conversation(messages, add_generation_prompt=prompt, now=NOW)) or ""
        gaps = []
        for mark in marks:
            if rest.count(mark) != 1:
                break
            gap, _, rest = rest.partition(mark)
            gaps.append(gap)
        else:
            return [*gaps, rest]
    return None


def _content(text: str, as_parts: bool) -> Any:
    return [{"type": "text", "text": text}] if as_parts else text
