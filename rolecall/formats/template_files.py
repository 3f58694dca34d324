"""Putting a template file on a tokenizer: Jinja, or FastChat's, MLC's or SGLang's JSON."""

import json
import re
from collections.abc import Callable
from typing import Any

from rolecall import limits
from rolecall.errors import FieldError, LoadError
from rolecall.formats import hf
from rolecall.io.text import parse_json, read_text
from rolecall.render import other_languages
from rolecall.template import Template
lazy from rolecall.formats import fastchat, mlc, sglang

# A file may be UTF-16, or JSON that is full of escapes. The Jinja that it gives meets the limit itself.
SLACK = 8

_Reader = Callable[[Template, dict[str, Any]], Template]


def apply(base: Template, data: bytes, name: str) -> Template:
    """`base` with the file's template, and with its stops if it names any. The content decides the kind."""
    limits.SOURCE.check(len(data) / SLACK)
    text = read_text(data, name)
    if not text.strip():
        raise LoadError(f"{name} is empty.")
    if other_languages.is_modelfile(text):
        raise LoadError(f"{name}: {other_languages.explanation(text)}")
    if not _is_json(text, name):
        return base.replace(template=text)
    value = parse_json(text, name)
    title, read = _kind(value, name)
    try:
        return read(base, value)
    except (LoadError, FieldError) as error:
        raise LoadError(f"{name}, read as {title} template: {error}") from None


def _is_json(text: str, name: str) -> bool:
    """Jinja can open like a JSON object too, but then it has tags and is not one."""
    if not re.match(r'\s*(\{\s*["}]|\[\s*[{"\]])', text):
        return name.lower().endswith(".json") and not re.search(r"\{[{%]", text)
    try:
        json.loads(text)
    except ValueError, RecursionError:
        return name.lower().endswith(".json") or not re.search(r"\{[{%]", text)
    return True


def _kind(value: Any, name: str) -> tuple[str, _Reader]:
    fields = value if isinstance(value, dict) else {}
    keys = fields.keys()
    if keys & {"conv_template", "seps", "role_content_sep"} or isinstance(fields.get("roles"), dict):
        return "an MLC", mlc.read
    if keys & {"user", "assistant"}:
        return "an SGLang", sglang.read
    if keys & {"sep_style", "roles", "sep", "system_template", "system_message"}:
        return "a FastChat", fastchat.read
    if fields.get("chat_template"):
        return "a Hugging Face", lambda base, config: base.replace(template=hf.sources_in(config, "the file"))
    raise LoadError(
        f"{name} is JSON, but not a template. Expected an object with FastChat's sep_style, "
        "MLC's conv_template, SGLang's user and assistant, or a chat_template."
    )
