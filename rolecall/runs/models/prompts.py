"""What a model is asked: probes, cases, or rows of a dataset."""

import dataclasses
import json
import random
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from rolecall.checks.probing import Case
from rolecall.conversation import Conversation, functions_called
from rolecall.errors import RolecallError
from rolecall.probes import NOW, ORDINARY
from rolecall.runs.rows.row import Row
from rolecall.template import Template

Message = Mapping[str, Any]

_SHOWN_CHARACTERS = 600


class Prompt(NamedTuple):
    """A conversation that asks for a reply, and perhaps a reply that is known to be good."""

    name: str
    conversation: Conversation
    reference: Message | None = None
    error: str = ""
    """Why this row cannot be asked."""


def prompts_of_probes(template: Template, against: Template | None = None) -> list[Prompt]:
    """The ordinary probes that ask for a reply, less those that no template takes or tells apart."""
    distinct: dict[tuple[str | None, ...], Prompt] = {}
    for name, probe in ORDINARY.items():
        if probe.add_generation_prompt:
            texts = tuple(_text(each, probe) for each in (template, against) if each)
            # The first stays whatever happens, so that a template that takes none shows its error.
            if any(texts) or not distinct:
                distinct.setdefault(texts, Prompt(name, probe, _reply_to(probe)))
    return list(distinct.values())


def prompts_of_cases(cases: Iterable[Case]) -> list[Prompt]:
    """A case's last reply is held out as the reference, if it ends with one."""
    return [_held_out(case.name, case.conversation) for case in cases]


def prompts_of_rows(rows: Iterable[Row], now: datetime = NOW) -> list[Prompt]:
    """A row's last reply is held out as the reference, if it ends with one. A bad row keeps its error."""
    return [_of_row(row, now) for row in rows]


def sample(rows: Iterable[Row], count: int, seed: int = 0) -> list[Row]:
    """Rows drawn evenly from all of these, in their order. Only `count` are ever held."""
    chance, kept = random.Random(seed), list[Row]()
    for index, row in enumerate(rows):
        if index < count:
            kept.append(row)
        elif (place := chance.randrange(index + 1)) < count:
            kept[place] = row
    return sorted(kept, key=lambda row: row.number)


def asking(conversation: Conversation) -> Conversation:
    """With the generation prompt, unless it continues its last message."""
    if conversation.continue_final_message:
        return conversation
    return conversation.up_to(len(conversation.messages), True)


def shown(message: Message) -> str:
    """A message's text and calls, shortened."""
    content = message.get("content") or ""
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text", f"[{part.get('type')}]") if isinstance(part, dict) else part for part in parts]
    calls = [json.dumps(function, ensure_ascii=False, default=str) for function in functions_called(message)]
    return shortened("\n".join(filter(None, [*map(str, texts), *calls])))


def shortened(text: str) -> str:
    """With any lone surrogate spelled out, so that it can be stored and sent."""
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"


def _of_row(row: Row, now: datetime) -> Prompt:
    name = f"row {row.number}"
    try:
        return _held_out(name, row.conversation(now))
    except RolecallError as error:
        return Prompt(name, Conversation([]), error=str(error))


def _held_out(name: str, conversation: Conversation) -> Prompt:
    conversation = dataclasses.replace(conversation, now=conversation.now or NOW)
    messages = conversation.messages
    if messages and messages[-1].get("role") == "assistant" and not conversation.continue_final_message:
        return Prompt(name, conversation.up_to(len(messages) - 1, True), messages[-1])
    return Prompt(name, asking(conversation))


def _text(template: Template, probe: Conversation) -> str | None:
    try:
        return template.render_conversation(probe).text
    except RolecallError:
        return None


def _reply_to(probe: Conversation) -> Message | None:
    """The reply that another probe gives to these same messages, if there is one."""
    longer = (each for each in ORDINARY.values() if each.messages[:-1] == probe.messages)
    lasts = (each.messages[-1] for each in longer if each.tools == probe.tools)
    return next((last for last in lasts if last["role"] == "assistant"), None)
