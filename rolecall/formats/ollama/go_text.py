"""Strings in Go's text/template, which has no arithmetic, no trimming and only compact JSON."""

from rolecall.formats.ollama.parts import Strip, Style, Text
from rolecall.formats.ollama.tags import Tags

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_WHITESPACE = [chr(code) for code in range(0x3001) if chr(code).isspace()]
_ESCAPED_BY_GO = "<>&\u2028\u2029"


def quoted(text: str) -> str:
    """A literal that a Modelfile leaves alone: no raw line end, unprintable character or triple quote."""
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return f"\\u{ord(character):04x}" if ord(character) < 0x10000 else f"\\U{ord(character):08x}"


def block(opening: str, *actions: str) -> list[str]:
    """An `if`, `range` or `define` with its `end`. With no actions, it is left out."""
    return [opening, *actions, "end"] if actions else []


def stripping(text: Text) -> list[str]:
    """Writes `.` without its ends. `len (slice $s $n)` is the length less `$n`."""
    left = _strip(text.left, "slice $s 0 $n", "slice $s $n")
    right = _strip(text.right, "slice $s (len (slice $s $n))", "slice $s 0 (len (slice $s $n))")
    return ["$s := .", *left, *right, "$s"]


def _strip(what: Strip, end: str, rest: str) -> list[str]:
    if what == "nothing":
        return []
    characters = " ".join(map(quoted, "\n" if what == "newlines" else _WHITESPACE))
    cut = block(f"if and (le $n (len $s)) (eq ({end}) {characters})", f"$s = {rest}")
    cut = block("range $n := 4", *cut)  # A character has up to three bytes here.
    return block("range len $s", "$before := $s", *cut, *block("if eq (len $s) (len $before)", "break"))


def splitting(tags: Tags) -> list[str]:
    """`Tags.split`, on `$content` and `$thinking`."""
    opens, closes = (f'eq (printf "%.{len(tag)}s" $rest) {quoted(tag)}' for tag in tags)
    opening, closing = (tag.encode() for tag in tags)
    at_tag = [f"if and (not $isClosed) ({opens})", f"$from = slice $rest {len(opening)}", f"else if {closes}"]
    at_tag += block("if not $isClosed", "$thinking = slice $from 0 (len (slice $from (len $rest)))")
    at_tag += [f"$content = slice $rest {len(closing)}", "$isClosed = true", "end"]
    step = [*block(f"if eq (index $rest 0) {closing[0]}", *at_tag), "$rest = slice $rest 1"]
    strip = [*_strip_newlines("$content"), *_strip_newlines("$thinking"), *_strip_newlines("$thinking", True)]
    start = ["$rest := $content", "$from := $content", "$isClosed := false"]
    return block("if not $thinking", *start, *block("range len $rest", *step), *block("if $isClosed", *strip))


def _strip_newlines(name: str, is_right: bool = False) -> list[str]:
    last = f"(len (slice {name} 1))"
    end, rest = (last, f"0 {last}") if is_right else ("0", "1")
    stop = block(f"if ne (index {name} {end}) 10", "break")
    return block(f"range len {name}", *stop, f"{name} = slice {name} {rest}")


def restyling(style: Style | None) -> list[str]:
    """Writes `.`, which is JSON from Go, as Python would. With no style, it is the inside of a string."""
    start = "$rest := ." if style else "$rest := slice . 1 (len (slice . 1))"
    lines = [start, "$quoted := false", *(['$margin := "\\n"'] if style and style.indent else [])]
    lines += ["range len .", "if not $rest", "break", "end", "$piece := slice $rest 0 1"]
    lines += ['if eq $piece "\\\\"', *_escape()]
    if style:
        lines += ['else if eq $piece "\\""', "$quoted = not $quoted", "$piece", "else if $quoted", "$piece"]
        lines += _punctuation(style)
    return [*lines, "else", "$piece", "end", "$rest = slice $rest (len $piece)", "end"]


def _escape() -> list[str]:
    lines = ['$piece = printf "%.6s" $rest']
    for index, character in enumerate(_ESCAPED_BY_GO):
        lines += [f'{"else if" if index else "if"} eq $piece "\\\\u{ord(character):04x}"', quoted(character)]
    return [*lines, "else", "$piece = slice $rest 0 2", "$piece", "end"]


def _punctuation(style: Style) -> list[str]:
    lines = ['else if eq $piece ":"', quoted(style.colon), 'else if eq $piece ","', quoted(style.comma)]
    if style.indent:
        deeper = f"$margin = print $margin {quoted(' ' * style.indent)}"
        shallower = f"$margin = slice $margin 0 (len (slice $margin {style.indent}))"
        lines += ["$margin"]
        lines += ['else if eq (printf "%.2s" $rest) "{}" "[]"', "$piece = slice $rest 0 2", "$piece"]
        lines += ['else if eq $piece "{" "["', deeper, "$piece", "$margin"]
        lines += ['else if eq $piece "}" "]"', shallower, "$margin", "$piece"]
    return lines
