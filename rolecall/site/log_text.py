"""What a log may say. Text that could quote input is left out, as no pattern can find a conversation."""

import inspect
import logging
import re
import sqlite3
import traceback
from collections.abc import Iterator, Mapping
from itertools import pairwise

OURS = ("rolecall", "registry", "playground", "workers")

_HIDDEN = "[hidden]"
# A last guard for our own messages: the key of a link, an API token, and a URL's password and query.
_SECRETS = re.compile(
    r"(?P<link>/(?:setup|join|reset|shared)/)[\w-]+|\brc_[0-9a-f]{16,}|(?P<user>://)[^\s/]*(?=@)|(?P<query>\w\?)\S+=\S*"
)
# These speak only of a connection or of code.
_HARMLESS = {
    "builtins.ImportError",
    "builtins.ModuleNotFoundError",
    "psycopg.OperationalError",
    "psycopg.errors.ConnectionTimeout",
    "redis.exceptions.AuthenticationError",
    "redis.exceptions.ConnectionError",
    "redis.exceptions.TimeoutError",
}


class _Said(str):
    """Fills a `%r` as it does a `%s`."""

    def __repr__(self) -> str:
        return str(self)


def message(record: logging.LogRecord) -> str:
    """A library's message is kept only if it is a literal in its code, and of its values only the numbers."""
    if record.name == "django.request":
        return "The request failed"
    if record.name == "django.security.DisallowedHost":
        return "A request named a host that is neither that of ROLECALL_URL nor in ROLECALL_ALLOWED_HOSTS"
    is_ours = record.name.partition(".")[0] in OURS
    if not (isinstance(record.msg, str) and (is_ours or _is_literal(record))):
        return f"{_HIDDEN} from {record.module}.{record.funcName}, line {record.lineno}"
    if isinstance(record.args, Mapping):
        return record.msg % {name: _value(value, is_ours) for name, value in record.args.items()}
    return record.msg % tuple(_value(value, is_ours) for value in record.args) if record.args else record.msg


def failure(error: BaseException) -> str:
    """Its type and those of its causes, each with the code that the system or a server gave."""
    # Code that looks in a pool or a cache first does the real work while it handles a LookupError.
    chain = list(_chain(error))
    causes = (
        cause for effect, cause in pairwise(chain) if effect.__cause__ or not isinstance(cause, LookupError)
    )
    return ", from ".join(dict.fromkeys(map(_summary, (error, *causes))))


def frames(error: BaseException) -> list[str]:
    """In the order of Python's tracebacks."""
    traces = [each.__traceback__ for each in _chain(error)]
    places = (place for trace in reversed(traces) for place in traceback.walk_tb(trace))
    return [f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}" for frame, line in places]


def masked(text: str) -> str:
    return _SECRETS.sub(lambda found: (found[found.lastgroup] if found.lastgroup else "") + _HIDDEN, text)


def _value(value: object, is_ours: bool) -> object:
    if isinstance(value, BaseException):
        return _Said(failure(value))
    return value if is_ours or isinstance(value, int | float) else _Said(_HIDDEN)


def _is_literal(record: logging.LogRecord) -> bool:
    """Handlers run inside the call that logs, so its frame is still there."""
    frame = inspect.currentframe()
    while frame and (frame.f_code.co_filename, frame.f_lineno) != (record.pathname, record.lineno):
        frame = frame.f_back
    known = (*frame.f_code.co_consts, *frame.f_globals.values()) if frame else ()
    return any(record.msg is each for each in known)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _summary(error: BaseException) -> str:
    name = f"{type(error).__module__}.{type(error).__qualname__}"
    code = str(error).partition("\n")[0] if name in _HARMLESS else _code(error)
    return name.removeprefix("builtins.") + (f" ({code})" if code else "")


def _code(error: BaseException) -> object:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorname", None)
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.strerror:
        return error.strerror
    response = getattr(error, "response", None)
    return (
        getattr(error, "sqlstate", None)
        or getattr(error, "smtp_code", None)
        or getattr(response, "status_code", None)
        or (isinstance(response, dict) and response.get("Error", {}).get("Code"))  # boto3
    )
