"""Text as HTML in which nothing is invisible. Every mark that is not the text itself is in a <u>."""

import re
import unicodedata
from html import escape

from django.utils.safestring import SafeString

_MARKS = {" ": "<u>·</u>", "\n": "<u>↵</u>\n", "\t": "<u>→</u>", "\r": "<u>␍</u>"}
_INVISIBLE = {"Cc", "Cf", "Cn", "Co", "Zl", "Zp", "Zs"}
_UNUSUAL = re.compile(r"[^!-~]")
_STRAY_BYTES = range(0xDC80, 0xDD00)  # where surrogateescape puts bytes that are not UTF-8


def spell_piece(piece: bytes) -> str:
    """A token's bytes. The one space before a word needs no mark, as the token's colour shows it."""
    text = piece.decode(errors="surrogateescape")
    if text[:1] == " " and text[1:2].strip():
        return " " + _marked(text[1:])
    return _marked(text) or "<u>∅</u>"


def spell_inline(text: str) -> SafeString:
    """Text for a chip or a note, kept to one line."""
    return SafeString(_marked(text).replace("\n", ""))


def _marked(text: str) -> str:
    return _UNUSUAL.sub(_mark, escape(text, quote=False))


def _mark(match: re.Match[str]) -> str:
    character, code = match[0], ord(match[0])
    if character in _MARKS:
        return _MARKS[character]
    if code in _STRAY_BYTES:
        return f"<u class=code>\\x{code - 0xDC00:02x}</u>"
    if unicodedata.category(character) in _INVISIBLE or 0xFE00 <= code <= 0xFE0F:
        return f"<u class=code>U+{code:04X}</u>"
    return character
