"""The values of one row or one cell, which may be JSON text."""

import ast
import json
import math
import re
from typing import Any

from rolecall import limits
from rolecall.errors import ConversationError, RolecallError
from rolecall.io.text import lone_surrogate

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_PYTHON_START = re.compile(r"[\[{(\s]+'")
_LONGEST_PYTHON = 500_000
_TRUTHS = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        key = next(key for (key, _), kept in zip(pairs, [*found, None], strict=False) if key != kept)
        raise ConversationError(f"The key {key!r:.60} is given twice in one object.")
    return found


def _constant(word: str) -> None:
    """Python writes NaN for a table's missing values."""
    if word != "NaN":
        raise ConversationError(f"{word} is not a JSON value.")


def _fraction(text: str) -> float:
    """Python reads 1e999 as infinity, which no JSON can give back."""
    if math.isinf(number := float(text)):
        raise ConversationError(f"The number {text:.40} is too large.")
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_fraction, parse_constant=_constant)


def parse_row(data: bytes) -> Any:
    try:
        return parse(data.decode(), "The row")
    except UnicodeDecodeError:
        raise ConversationError("The row holds bytes that are not UTF-8. Save the file as UTF-8.") from None


def parse(text: str, subject: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1:,}"
        raise ConversationError(f"{subject} is not valid JSON: {cause}.") from None
    except RecursionError:
        raise limits.NESTING.error() from None
    except ValueError:
        raise ConversationError(f"{subject} holds a number with too many digits.") from None
    if text.count("[") + text.count("{") > (deepest := limits.NESTING.value):
        _check_depth(value, deepest)
    if _ESCAPED_SURROGATE.search(text) and (half := lone_surrogate(json.dumps(value, ensure_ascii=False))):
        raise ConversationError(f"{subject} holds a lone surrogate ({half}), usually half of an emoji.")
    return value


def _check_depth(value: Any, deepest: float) -> None:
    level = [value]
    for _ in range(int(deepest) + 1):
        inner = (item for outer in level for item in (outer.values() if type(outer) is dict else outer))
        if type(value) is str or not (level := [item for item in inner if type(item) in (dict, list)]):
            return
    raise limits.NESTING.error()


def unquoted(value: Any, column: str) -> Any:
    """A list or an object, which a cell holds as JSON or as pandas prints it. An empty cell gives None."""
    if not isinstance(value, str):
        return value
    if not (text := value.strip()):
        return None
    subject = f"The value of {column}"
    try:
        return parse(text, subject)
    except RolecallError:
        if len(text) > _LONGEST_PYTHON or not _PYTHON_START.match(text):
            raise
    if not (same := _as_json(text)):
        raise ConversationError(
            f"{subject} is neither JSON nor a Python list. Export JSONL or Parquet instead."
        )
    return parse(same, subject)


def _as_json(literal: str) -> str:
    try:
        return json.dumps(ast.literal_eval(literal))
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return ""


def kind_of(value: Any) -> str:
    kinds = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}
    return kinds.get(type(value), "a number")


def objects(value: Any, column: str) -> list[dict[str, Any]]:
    """A column's list of objects, where the list or each of its items may be JSON text."""
    found = unquoted(value, column)
    if found is None:
        return []
    if not isinstance(found, list):
        raise ConversationError(f"{column} is {kind_of(found)}, not a list.")
    return [item if type(item) is dict else object_of(item, f"{column}[{i}]") for i, item in enumerate(found)]


def object_of(value: Any, place: str) -> dict[str, Any]:
    found = unquoted(value, place) if isinstance(value, str) and value.lstrip()[:1] == "{" else value
    if not isinstance(found, dict):
        raise ConversationError(f"{place} is {kind_of(found)}, not an object.")
    return found


def text_of(value: Any, subject: str) -> str:
    """A whole number has only one spelling, so it can stand for its text."""
    if type(value) not in (str, int):
        raise ConversationError(f"{subject} is {kind_of(value)}, not text.")
    return str(value)


def truth_of(value: Any) -> bool | None:
    """Yes or no, as JSON or a table's cell spells it. None for anything else."""
    return _TRUTHS.get(str(value).strip().lower()) if isinstance(value, str | int | float) else None


def without_nulls(found: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in found.items() if value is not None}


def typed(found: dict[str, Any]) -> dict[str, Any]:
    """A part, an item, a call or a tool without its nulls. Like a speaker, its `type` may be in any case."""
    kind = found.get("type")
    return without_nulls(found) | ({"type": kind.strip().lower()} if isinstance(kind, str) else {})
