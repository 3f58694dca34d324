"""Requests as people have them: a body, JSON lines, log lines, a curl command or a Python dict."""

import ast
import contextlib
import json
import re
import shlex
import warnings
from collections.abc import Iterator
from typing import Any

from rolecall.errors import ConversationError, LoadError
from rolecall.io.text import parse_json
from rolecall.requests.request import Request

MOST_REQUESTS = 100
_MOST_DEPTH = 4
_OBJECT = re.compile(r'\{\s*"')
_CURL = re.compile(r"\s*(\$ )?curl\s")
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def read(text: str, name: str) -> list[Request]:
    bodies = [body for value in _values(text, name) for body in _bodies(value, _MOST_DEPTH)]
    if not bodies:
        raise ConversationError(f'{name} holds no request: an object with "messages", or a list of messages.')
    if len(bodies) > MOST_REQUESTS:
        raise ConversationError(f"{name} holds {len(bodies):,} requests. Keep at most {MOST_REQUESTS}.")
    try:
        return [Request.of(_with_thinking(body)) for body in bodies]
    except ConversationError as error:
        raise ConversationError(f"{name}: {error}") from None


def _values(text: str, name: str) -> list[Any]:
    try:
        return [parse_json(text, name)]
    except LoadError:
        if found := _in_curl(text) or _as_python(text) or _in_log(text):
            return found
        raise


def _in_curl(text: str) -> list[Any]:
    if _CURL.match(text):
        with contextlib.suppress(ValueError):
            return [word[word.find("{") :] for word in shlex.split(text) if "{" in word]
    return []


def _as_python(text: str) -> list[Any]:
    if "'messages'" in text:
        with contextlib.suppress(*_UNREADABLE), warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text[text.index("{") : text.rindex("}") + 1])
            return [json.loads(json.dumps(value))]
    return []


def _in_log(text: str) -> list[Any]:
    """Nothing if any object is broken, lest a part of a request pass for the whole."""
    values, end = [], 0
    while start := _OBJECT.search(text, end):
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.start())
        except _UNREADABLE:
            return []
        values.append(value)
    return values if any(any(_bodies(value, _MOST_DEPTH)) for value in values) else []


def _bodies(value: Any, depth: int) -> Iterator[dict[str, Any]]:
    """Logs wrap a request in an object of their own, and sometimes keep it as a string."""
    if isinstance(value, str) and "messages" in value:
        with contextlib.suppress(*_UNREADABLE):
            value = json.loads(value)
    match value:
        case {"messages": _}:
            yield value
        case [{"role": _}, *_] if depth == _MOST_DEPTH:
            yield {"messages": value}
        case dict() | list() if depth:
            for inner in value.values() if isinstance(value, dict) else value:
                yield from _bodies(inner, depth - 1)


def _with_thinking(body: dict[str, Any]) -> dict[str, Any]:
    """Ollama's own requests say `think`."""
    is_switched = isinstance(body.get("think"), bool) and "chat_template_kwargs" not in body
    return body | {"chat_template_kwargs": {"enable_thinking": body["think"]}} if is_switched else body
