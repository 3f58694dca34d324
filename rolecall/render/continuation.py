"""`continue_final_message`: mark the end of the last message, render, and cut at the mark."""

from typing import Any

from rolecall.conversation import REASONING_FIELDS
from rolecall.errors import ConversationError, TemplateError
from rolecall.origin import Rendered

# A template can see the mark, so the text is only the same as transformers' if the mark is.
MARK = "CONTINUE_FINAL_MESSAGE_TAG "


def mark(message: dict[str, Any], field: bool | str, source: str) -> str:
    """Mark the text to continue in this message, and return that text."""
    field = field if isinstance(field, str) else "content"
    value = message.get(field)
    if value is None:
        raise ConversationError(f"The final message has no {field!r} to continue.")
    copies = [name for name in REASONING_FIELDS if message.get(name) == value]
    fields = copies if field in REASONING_FIELDS else [field]
    if not any(name in source for name in fields):
        raise TemplateError(f"The final message cannot be continued: the template never reads {field!r}.")
    if isinstance(value, str):
        message.update(dict.fromkeys(fields, value + MARK))
        return value
    parts = list(value) if isinstance(value, list | tuple) else []
    for index, part in reversed(list(enumerate(parts))):
        if isinstance(part, dict) and isinstance(text := part.get("text"), str):
            parts[index] = {**part, "text": text + MARK}
            message[field] = parts
            return text
    raise ConversationError("The final message has no text to continue.")


def cut(rendered: Rendered, continued: str) -> Rendered:
    text = rendered.text
    end = text.rfind(MARK.strip())
    if end < 0 or continued.strip() not in text:
        raise TemplateError("The final message cannot be continued: the template drops or changes its text.")
    was_trimmed = not text.startswith(MARK, end)
    return rendered.cut(len(text[:end].rstrip()) if was_trimmed else end)
