"""Reading text as people save and paste it, and showing its whitespace."""

import io
import json
import re
from collections.abc import Iterator
from json.encoder import encode_basestring, encode_basestring_ascii
from pathlib import Path
from typing import Any

from rolecall import limits
from rolecall.errors import LoadError

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_VISIBLE = str.maketrans({" ": "·", "\n": "↵", "\t": "→", "\r": "␍"})


def read_file(path: Path, limit: limits.Limit, slack: int = 1) -> bytes:
    """A file's bytes. `slack` allows for a file that is larger than what it holds, as JSON in UTF-16 is."""
    try:
        limit.check(path.stat().st_size / slack)
        return path.read_bytes()
    except OSError as error:
        raise LoadError(f"{path} cannot be read: {error.strerror}.") from None


def open_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    """UTF-8, UTF-16 or UTF-32, with or without a BOM. Every line ends in LF."""
    return io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)))


def read_text(data: bytes, name: str) -> str:
    """As `open_text` reads it. That would copy the bytes first, which a large bundle has no room for."""
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise LoadError(f"{name} is not UTF-8 text (at byte {error.start:,}). Save it as UTF-8.") from None


def parse_json(data: str | bytes, name: str) -> Any:
    text = read_text(data, name) if isinstance(data, bytes) else data.removeprefix("\ufeff")
    if not text.strip():
        raise LoadError(f"{name} is empty.")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        hint = " It seems to be cut short." if is_cut else ""
        if error.msg == "Extra data" and text[error.pos] in "{[":
            hint = " It holds more than one value, as a JSONL file does. Give one alone."
        place = f"line {error.lineno}, column {error.colno}"
        raise LoadError(
            f"{name} is not valid JSON: {error.msg.removesuffix(' at')} at {place}.{hint}"
        ) from None
    except RecursionError:
        raise limits.NESTING.error() from None
    except ValueError:
        raise LoadError(f"{name} holds a number with too many digits.") from None


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it cannot drive the terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def visible(text: str) -> str:
    return text.translate(_VISIBLE)


def written_forms(text: str) -> Iterator[str]:
    """The text as it is, and as JSON or Python would write it within quotes."""
    yield text
    yield encode_basestring(text)[1:-1]
    yield encode_basestring_ascii(text)[1:-1]
    yield repr(text)[1:-1]


def lone_surrogate(text: str) -> str | None:
    """The first lone surrogate in a text, as `U+D83D`. No tokenizer can encode one."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return f"U+{ord(text[error.start]):04X}"
    return None
