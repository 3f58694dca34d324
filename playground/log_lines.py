"""Text that a log has written as one line, with escapes for its newlines."""

import re

_ESCAPE = re.compile(r"""\\(?:[ntr\\"'/]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})""")
_QUOTED = re.compile(r"""(?:^|(?<=[:=(\[,])) ?(["'])((?:(?!\1)[^\\]|\\.)*+)\1(?=[,)\]} ]|$)""")
_NAMED = {"n": "\n", "t": "\t", "r": "\r"}


def looks_escaped(text: str) -> bool:
    return "\\n" in text and "\n" not in text.strip()


def unescaped(line: str) -> str:
    """If one quoted text has all of its newlines, the rest is the log's own."""
    quoted = (each[2] for each in _QUOTED.finditer(line.strip()))
    whole = next((each for each in quoted if 0 < each.count("\\n") == line.count("\\n")), None)
    return with_characters(line.strip("\n") if whole is None else whole)


def with_characters(text: str) -> str:
    """With each of JSON's and Python's escapes as its character."""
    halves = _ESCAPE.sub(_character, text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(escape: re.Match[str]) -> str:
    letter, digits = escape[0][1], escape[0][2:]
    return chr(int(digits, 16)) if digits else _NAMED.get(letter, letter)
