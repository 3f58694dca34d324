"""Jinja source laid out for reading: one tag a line, indented, and with the same output.

Models often publish their template with no line breaks but those that it writes.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes

from rolecall.errors import TemplateError
from rolecall.render import engine
from rolecall.render.blocks import opens_block
from rolecall.render.syntax import DIALECT

INDENT = "  "
_JINJA = jinja2.Environment(**DIALECT)  # type: ignore[arg-type]
_DIVIDES = {"elif", "else"}
# Each tag strips the whitespace before it, so no server's trim_blocks or lstrip_blocks matters.
_TAGS = {"block_end": "{{%- {} %}}", "variable_end": "{{{{- {} }}}}", "comment_end": "{{#- {} #}}"}
_TEXT_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\t": "\\t"})
_LINE_BREAKS = {"\n": "\\n", "\\\n": ""}


class _Line(NamedTuple):
    text: str
    closes: bool = False
    opens: bool = False


def formatted(source: str) -> str:
    """The source laid out. It is refused unless it parses to the same program."""
    engine.check_syntax(source)
    result = "\n".join(_indented(source))
    try:
        if _program(_JINJA.parse(result)) == _program(_JINJA.parse(source)):
            return result
    except jinja2.TemplateSyntaxError, RecursionError:
        pass
    raise TemplateError("Formatting could change what this source writes, so it stays as it is.")


def _indented(source: str) -> Iterator[str]:
    depth = 0
    for line in _lines(source):
        depth -= line.closes
        yield INDENT * depth + line.text
        depth += line.opens


def _lines(source: str) -> Iterator[_Line]:
    inside: list[str] = []
    for _, kind, value in _JINJA.lex(source):
        if kind == "data":
            yield from _text_lines(value)
        elif kind in _TAGS:
            text = _TAGS[kind].format("".join(inside).strip())
            yield _statement(text, inside) if kind == "block_end" else _Line(text)
        elif kind.endswith("_begin"):
            inside = []
        else:
            inside.append(_on_one_line(value) if kind == "string" else value)


def _text_lines(text: str) -> Iterator[_Line]:
    for line in re.findall(r"[^\n]*\n+|[^\n]+", text):
        yield _Line(_TAGS["variable_end"].format(f"'{line.translate(_TEXT_ESCAPES)}'"))


def _on_one_line(literal: str) -> str:
    return re.sub(r"\\.|\n", lambda match: _LINE_BREAKS.get(match[0], match[0]), literal, flags=re.DOTALL)


def _statement(text: str, tokens: list[str]) -> _Line:
    words = list(filter(str.strip, tokens))
    divides = words[0] in _DIVIDES
    return _Line(text, closes=divides or words[0].startswith("end"), opens=divides or opens_block(words))


def _program(node: Any, escaping: bool = False) -> Any:
    """A syntax tree as plain values, without regard to how its output is split into tags."""
    if isinstance(node, list):
        parts = [part for each in node for part in _parts(each, escaping)]
        runs = groupby(parts, lambda part: isinstance(part, str))
        return ["".join(run) if is_text else list(run) for is_text, run in runs]
    if isinstance(node, nodes.Node):
        escaping = escaping or isinstance(node, nodes.EvalContextModifier)
        return type(node), [_program(value, escaping) for _, value in node.iter_fields()]
    return node


def _parts(node: Any, escaping: bool) -> Iterator[Any]:
    if not isinstance(node, nodes.Output):
        yield (_program(node, escaping),)
        return
    for child in node.nodes:
        if isinstance(child, nodes.TemplateData):
            yield child.data
        # Under autoescape a string literal is escaped, and bare text is not.
        elif isinstance(child, nodes.Const) and isinstance(child.value, str) and not escaping:
            yield child.value
        else:
            yield ("output", _program(child, escaping))
