"""Reading what a command's arguments name."""

import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rolecall
from rolecall import limits
from rolecall.cli.remedies import NONE, Remedies
from rolecall.cli.terminal import echo
from rolecall.formats import template_files
from rolecall.io.text import parse_json, read_file, read_text
from rolecall.requests.bodies import Body, read_case
from rolecall.template import fields
from rolecall.tokens.snapshot import Loader

# A file may be UTF-16, indented or full of escapes. What it holds is checked against the limit itself.
_SLACK = 8


def open_template(
    source: str, template: Path | None = None, loader: Loader | None = None, remedies: Remedies = NONE
) -> rolecall.Template:
    text = read_input(template, limits.SOURCE) if template else ""
    base = rolecall.load(source, loader=loader) if loader else rolecall.load(source)
    return remedies.on(template_files.apply(base, text.encode(), str(template)) if template else base)


def read_cases(paths: list[Path] | None, *templates: rolecall.Template) -> list[rolecall.Case]:
    """Each is named after its file. Fields that were not read are named on standard error."""
    cases = []
    for path in dict.fromkeys(paths or ()):
        given = parse_json(read_input(path, limits.CONVERSATION), str(path))
        try:
            ids = given.pop("ids", None) if isinstance(given, dict) else None
            pinned = None if ids is None else fields.token_ids(ids, "ids")
            body = read_case(given) if pinned is None else _pinned(given, pinned, templates)
        except rolecall.RolecallError as error:
            raise type(error)(f"{path}: {error}") from None
        for sentence in body.unread:
            echo(f"{path}: {sentence}", err=True)
        cases.append(rolecall.Case(str(path), body.conversation, pinned))
    return cases


def _pinned(given: dict[str, Any], ids: Sequence[int], templates: Sequence[rolecall.Template]) -> Body:
    """A file does not say whether its IDs are those of the request or of its messages as written."""
    if "messages" not in given:
        return read_case(given)
    for template in templates:
        with contextlib.suppress(rolecall.RolecallError):
            if template.reference_ids((body := read_case(given)).conversation) == list(ids):
                return body
    return read_case(given, as_written=True)


def read_input(path: Path, limit: limits.Limit) -> str:
    """The text of a file, or of standard input for `-`."""
    if str(path) != "-":
        return read_text(read_file(path, limit, _SLACK), str(path))
    data = sys.stdin.buffer.read(int(limit.value) * _SLACK + 1)
    limit.check(len(data) / _SLACK)
    return read_text(data, "Standard input")


def expanded(name: str | Path) -> Path:
    """A shell leaves the tilde of `--weights=~/model.gguf` alone. Path's method fails on an unknown user."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def exists(name: str | Path) -> bool:
    """False for a name that no file could have, where Path's method raises."""
    return os.path.exists(expanded(name))  # noqa: PTH110


def is_gguf(name: str) -> bool:
    """Whether it names a GGUF on this machine."""
    return name.lower().endswith(".gguf") and os.path.isfile(expanded(name))  # noqa: PTH113
