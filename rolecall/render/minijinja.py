"""Rendering with minijinja, the engine of servers written in Rust."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import minijinja

from rolecall.conversation import Conversation
from rolecall.render import inputs
from rolecall.render.json_text import plain_tojson

FUEL = 5_000_000
_GENERATION_TAG = re.compile(r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})")


class Result(NamedTuple):
    text: str | None
    error: str = ""
    line: int | None = None


def render_all(
    source: str, conversations: Sequence[Conversation], own_variables: Mapping[str, Any], trims_blocks: bool
) -> list[Result]:
    """Set up as a careful server is: Python's methods, transformers' `tojson`, no generation tags."""
    plain = _GENERATION_TAG.sub(lambda tag: f"{tag[1]}{'endif' if tag[2] else 'if true'}{tag[3]}", source)
    environment = minijinja.Environment(
        loader=lambda name: plain if name == "template" else None,
        filters={"tojson": plain_tojson},
        globals={"raise_exception": _refuse},
        fuel=FUEL,
        trim_blocks=trims_blocks,
        lstrip_blocks=trims_blocks,
    )
    return [_render(environment, conversation, own_variables) for conversation in conversations]


def _render(environment: minijinja.Environment, conversation: Conversation, own: Mapping[str, Any]) -> Result:
    variables = {
        "strftime_now": (conversation.now or datetime.now()).strftime,
        **own,
        **conversation.variables,
        "messages": inputs.prepared_messages(conversation.messages),
        "tools": conversation.tools,
        "documents": conversation.documents,
        "add_generation_prompt": conversation.add_generation_prompt,
    }
    try:
        return Result(environment.render_template("template", **variables))
    except minijinja.TemplateError as error:
        return Result(None, error.message.partition(" (in template")[0][:200], error.line)
    except Exception as error:
        return Result(None, str(error)[:200])


def _refuse(message: object) -> None:
    raise ValueError(message)
