"""Jinja that is put around a source, on its way into or out of llama.cpp."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from rolecall.errors import ExportError, LimitError
from rolecall.formats import portable
from rolecall.probes import ORDINARY
from rolecall.render.syntax import spelling
from rolecall.template import Template
from rolecall.template.probing import text_of

DATES = ("date_string", "datetime")
"""Variables that llama-server fills with today's date."""

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})
_OPENINGS = ("single turn", "system prompt", "multi-turn", "finished chat", "tools")
_WITH_BOS = "{{ bos_token }}{# The GGUF sets add_bos_token. #}\n"


def _inner(source: str) -> str:
    """A source that renders the same between two tags as it does alone."""
    return "\n" + source.removesuffix("\n") + "{{ '' }}"


def with_added_tokens(template: Template, source: str, adds_bos: bool, adds_eos: bool) -> str:
    """llama-server takes a BOS or EOS that it is going to add off the prompt, so there is always one."""
    writes_bos = set(_opens_with_bos(template.replace(template=source))) if adds_bos else {True}
    if not adds_eos and len(writes_bos) < 2:
        return _WITH_BOS + source if writes_bos == {False} else source
    text = "gguf_prompt" + ".removeprefix(bos_token)" * adds_bos + ".removesuffix(eos_token)" * adds_eos
    parts = ["bos_token"] * adds_bos + [text] + ["eos_token"] * adds_eos
    return "{% set gguf_prompt %}" + _inner(source) + "{% endset %}{{ " + " + ".join(parts) + " }}"


def _opens_with_bos(template: Template) -> Iterator[bool]:
    with contextlib.suppress(LimitError):
        for name in _OPENINGS:
            if (text := text_of(template, ORDINARY[name])) is not None:
                yield text.startswith(template.special_tokens["bos_token"])


def one_source(template: Template) -> str:
    """With a template file, the server no longer picks a `tool_use` source itself."""
    if not template.source:
        raise ExportError("This template has no default source, so there is nothing to give llama-server.")
    with_tools = template.sources.get("tool_use", template.source)
    if with_tools == template.source:
        return template.source
    branches = _inner(with_tools) + "{% else %}" + _inner(template.source)
    return "{% if tools is not none %}" + branches + "{% endif %}"


def variable_lines(template: Template, source: str, given: Mapping[str, str]) -> Iterator[str]:
    """Jinja that sets the variables which a source reads. `given` are the tokens that the server supplies."""
    own = template.own_variables
    defaults = {"tools": None, "documents": None, **own}
    for name in sorted(spelling(source).free_variables):
        if name in ("bos_token", "eos_token") and given.get(name) == own.get(name):
            continue
        if name in ("bos_token", "eos_token", *DATES) and name not in own:
            yield f"{{% set {name} = undefined_in_this_version %}}\n"
        elif name in ("bos_token", "eos_token"):
            yield f"{{% set {name} = {_literal(own[name])} %}}\n"
        elif name in defaults:
            yield portable.default_line(name, _literal(defaults[name]))


def _literal(value: Any) -> str:
    """Only escapes that llama.cpp's own Jinja knows."""
    match value:
        case str():
            return f'"{value.translate(_ESCAPES)}"'
        case Mapping():
            return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + " }"
        case list() | tuple():
            return "[" + ", ".join(map(_literal, value)) + "]"
    return "none" if value is None else json.dumps(value)
