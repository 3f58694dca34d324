"""The tools of a request, and the types that their schemas give to values written as plain text."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from rolecall.conversation import schema_of
from rolecall.errors import ConversationError
from rolecall.replies.literals import Literals
from rolecall.replies.tape import UnreadableError

ANY = frozenset({"string", "integer", "number", "boolean", "null", "array", "object"})
_UNKNOWN = ANY | {"unknown"}
_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_PYTHON_NAMES = {kind.__name__: name for kind, name in _NAMES.items()}
_LONGEST_SCALAR = 64
_MOST_STEPS = 64


class Tools:
    def __init__(self, tools: Sequence[Any] | None) -> None:
        if not isinstance(tools, list | tuple | None):
            raise ConversationError("tools must be a list of objects.")
        self.are_given = tools is not None
        self.schemas: dict[str, Any] = {}
        for tool in map(schema_of, tools or ()):
            function = _field(tool, "function") or tool
            if isinstance(name := _field(function, "name"), str):
                self.schemas[name] = _field(function, "parameters") or _field(function, "input_schema")

    def lacks(self, name: str) -> bool:
        return self.are_given and name not in self.schemas

    def declares(self, name: str, key: str) -> bool:
        return self.types(name, key) is not _UNKNOWN

    def types(self, name: str, *path: str | None) -> frozenset[str]:
        """Of the value under these keys. None stands for a list's item."""
        schemas = [root := self.schemas.get(name)]
        for key in path:
            holders = [each for schema in schemas for each in _choices(schema, root)][:_MOST_STEPS]
            schemas = [
                each.get("items") if key is None else _field(each.get("properties"), key) for each in holders
            ]
        found = {kind for schema in schemas for each in _choices(schema, root) for kind in _types(each)}
        return frozenset(found) & ANY or _UNKNOWN


def can_only_be_text(start: str, size: int, types: frozenset[str]) -> bool:
    """Whether a raw value of this size so far, which starts so, is a string however it goes on."""
    if types == {"string"}:
        return True
    container = {"[": "array", "{": "object"}.get(start[:1])
    return "string" in types and size > _LONGEST_SCALAR and bool(start) and container not in types


def typed(text: str, types: frozenset[str], literals: Literals) -> Any:
    """The value that a raw text stands for. It stays text unless it is a literal that the schema allows."""
    if not text and "string" not in types and types & {"array", "object"}:
        return [] if "array" in types else {}
    try:
        value = literals.of(text)
    except UnreadableError:
        return text
    kind = _name_of(value)
    if types is _UNKNOWN:  # A guess must lose nothing, as reading 1.10 or "x" would.
        is_exact = kind not in ("integer", "number") or json.dumps(value) == text
        return value if kind != "string" and is_exact and text == text.strip() and text != "none" else text
    if kind == "number" and "number" not in types and "integer" in types and value.is_integer():
        return int(value)
    is_allowed = kind in types or (kind == "integer" and "number" in types)
    return value if kind != "string" and (is_allowed or "string" not in types) else text


def _name_of(value: Any) -> str:
    return _NAMES.get(type(value), "null")


def _field(holder: Any, key: str) -> Any:
    return holder.get(key) if isinstance(holder, dict) else None


def _choices(schema: Any, root: Any) -> Iterator[dict[str, Any]]:
    """The schema, and those that it refers to or chooses among."""
    pending = [schema]
    for _ in range(_MOST_STEPS):
        if pending and isinstance(each := pending.pop(), dict):
            yield each
            for keyword in ("anyOf", "oneOf", "allOf"):
                pending += each[keyword] if isinstance(each.get(keyword), list) else ()
            if isinstance(reference := each.get("$ref"), str):
                target = root
                for step in reference.split("/")[1:]:
                    target = _field(target, step)
                pending.append(target)
        if not pending:
            return


def _types(schema: dict[str, Any]) -> Iterator[str]:
    declared = schema.get("type")
    for name in declared if isinstance(declared, list) else [declared]:
        if isinstance(name, str):
            yield _PYTHON_NAMES.get(name, name.lower())
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    yield from map(_name_of, values if isinstance(values, list) else ())
    if schema.get("nullable"):
        yield "null"
