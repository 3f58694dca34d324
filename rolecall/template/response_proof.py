"""Whether transformers' own parser, given a `response_template`, reads what a template writes."""

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rolecall.conversation import REASONING_FIELDS, functions_called
from rolecall.errors import LimitError
from rolecall.io.torchless import call, import_transformers
from rolecall.render import isolation
from rolecall.template.reply_vectors import ReplyVector, reply_vectors

if TYPE_CHECKING:
    from rolecall.template import Template

_SECONDS = 15  # Importing transformers takes some of them.


def misreadings(template: Template, response_template: Mapping[str, Any]) -> dict[str, str] | None:
    """By the name of each sample reply that it misreads, how. None if the template writes no reply to try."""
    vectors = [each for each in reply_vectors(template) if each.basis != "parser" and not each.spelled]
    if not vectors:
        return None
    given = json.loads(json.dumps(response_template))
    try:  # Its patterns are a stranger's, and may never finish.
        if isolation.is_enabled():
            return isolation.run(_misread, given, vectors, True, seconds=_SECONDS)
        return call(_misread, given, vectors, False)
    except LimitError as error:
        return {vectors[0].name: f"transformers' parser passes a limit. {error}"}


def _misread(response_template: dict[str, Any], vectors: list[ReplyVector], is_child: bool) -> dict[str, str]:
    parse = import_transformers("utils.chat_parsing", hides_torch=is_child).parse_response
    found = {}
    for vector in vectors:
        try:
            read = parse(vector.text, response_template, prefix=vector.prompt, tools=vector.tools)
            difference = next(_differences(vector.message, read), "")
        except Exception as error:  # It raises whatever a pattern or a transform leads to.
            difference = f"transformers' parser fails: {str(error).splitlines()[0]:.200}"
        if difference:
            found[vector.name] = difference
    return found


def _differences(meant: Mapping[str, Any], read: Mapping[str, Any]) -> Iterator[str]:
    ours, theirs = _comparable(meant), _comparable(read)
    for part in ours:
        if ours[part] != theirs[part]:
            yield f"The {part} {ours[part]:.200} is read as {theirs[part]:.200}."


def _comparable(message: Mapping[str, Any]) -> dict[str, str]:
    values = {
        "call": [[each.get("name"), each.get("arguments") or {}] for each in functions_called(message)],
        "reasoning": next(filter(None, map(message.get, REASONING_FIELDS)), "").strip(),
        "text": (message.get("content") or "").strip(),
    }
    return {part: json.dumps(value, sort_keys=True, ensure_ascii=False) for part, value in values.items()}
