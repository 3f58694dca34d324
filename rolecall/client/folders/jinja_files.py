"""Sources as files that read back the same after git or an editor has been at their line ends."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote

from rolecall import limits
from rolecall.client.folders.settings import Whitespace, expanded, shortened
from rolecall.errors import LoadError
from rolecall.formats.model_files import NAMED_TEMPLATES
from rolecall.io.text import read_file, read_text

DEFAULT = "chat_template.jinja"
_BOM = "\ufeff"
_LINE_END = re.compile(r"\r\n|\r|\n")
# UTF-32 with CRLF is this much larger than what it holds.
_SLACK = 8


def paths_for(names: Collection[str]) -> dict[str, str]:
    """Named as in a model's folder. Capitals are escaped only where a disk could not tell two names apart."""
    spellings = Counter(name.lower() for name in {*names, "default"})
    return {name: _path_for(name, spellings[name.lower()] > 1) for name in names}


def _path_for(name: str, has_twin: bool) -> str:
    unsafe = "[^a-z0-9_-]" if has_twin else "[^A-Za-z0-9_-]"
    stem = re.sub(unsafe, lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)
    return DEFAULT if name == "default" else f"{NAMED_TEMPLATES}/{stem}.jinja"


def found_in(folder: Path) -> dict[str, Path]:
    """The folder's Jinja files, by the name of their source."""
    named = [("default", path) for path in entries(folder, DEFAULT)]
    for inner in entries(folder, NAMED_TEMPLATES):
        files = (path for path in sorted(inner.glob("[!.]*")) if path.suffix.lower() == ".jinja")
        named += [(unquote(path.stem), path) for path in files]
    for name, count in Counter(name for name, _ in named).items():
        if count > 1:
            raise LoadError(f"{folder} has two files for the source “{name}”. Remove one.")
    return dict(named)


def entries(folder: Path, name: str) -> list[Path]:
    """Those with this name, in any letter case."""
    return sorted(path for path in folder.glob("*") if path.name.lower() == name)


def split(source: str) -> tuple[str, Whitespace]:
    """A file's text, with LF and one final newline, and what it takes to make the source of it again."""
    bare, ends = source.lstrip(_BOM), _LINE_END.findall(source)
    text = _LINE_END.sub("\n", bare)
    body = text.rstrip("\n")
    crlf, cr = (shortened(n for n, end in enumerate(ends, 1) if end == kind) for kind in ("\r\n", "\r"))
    whitespace = Whitespace(
        final_newlines=len(text) - len(body),
        crlf_lines="all" if set(ends) == {"\r\n"} else crlf,
        cr_lines=cr,
        byte_order_marks=len(source) - len(bare),
    )
    # A file that starts with a NUL would be taken for UTF-16.
    return _BOM * ("\0" in body[:2]) + body + "\n", whitespace


def read_source(path: Path, whitespace: Whitespace) -> str:
    # In CI the folder may be a stranger's, and a link could lead to a secret that push would then send.
    if path.is_symlink() and not (path.exists() and path.resolve().suffix.lower() == ".jinja"):
        raise LoadError(f"{path} is a link, and does not lead to a .jinja file.")
    text = read_text(read_file(path, limits.SOURCE, _SLACK), str(path))
    lines = (text.lstrip(_BOM).rstrip("\n") + "\n" * whitespace.final_newlines).split("\n")
    if lines == [""] and not whitespace.byte_order_marks:
        raise LoadError(f"{path} is empty. Write a template in it, or remove it.")
    return _BOM * whitespace.byte_order_marks + _joined(lines, whitespace)


def _joined(lines: list[str], whitespace: Whitespace) -> str:
    if whitespace.crlf_lines == "all":
        return "\r\n".join(lines)
    ends = dict.fromkeys(expanded(whitespace.crlf_lines), "\r\n")
    # After an edit has moved the lines, a lone CR must not join the next line's LF into one line end.
    for number in sorted(expanded(whitespace.cr_lines), reverse=True):
        if number + 1 >= len(lines) or lines[number] or number + 1 in ends:
            ends[number] = "\r"
    return "".join(line + ends.get(number, "\n") for number, line in enumerate(lines[:-1], 1)) + lines[-1]
