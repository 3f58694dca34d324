"""Writing Jinja as lines, in which a user's text is only ever a quoted string.

Every tag strips the whitespace before it, so that no engine's options change the text.
Compiled layouts are part of stored digests, so what these functions write must not change.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), 0x7F, 0x85, 0x2028, 0x2029)} | str.maketrans(
    {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
)


class Code(NamedTuple):
    """An expression of ours, as opposed to a user's text."""

    source: str


Piece = str | Code
CONTENT = Code("content")
SYSTEM = Code("system.text")


def quoted(text: str) -> str:
    """A Jinja string on one line."""
    return f"'{text.translate(_ESCAPES)}'"


def expression(pieces: Iterable[Piece]) -> str:
    terms: list[str] = []
    for is_code, run in itertools.groupby(filter(None, pieces), lambda piece: isinstance(piece, Code)):
        texts = [piece.source if isinstance(piece, Code) else piece for piece in run]
        terms += texts if is_code else [quoted("".join(texts))]
    return " + ".join(terms) or "''"


def write(*pieces: Piece) -> list[str]:
    return [f"{{{{- {expression(pieces)} }}}}"] if any(pieces) else []


def assign(name: str, value: str) -> list[str]:
    return [f"{{%- set {name} = {value} %}}"]


def block(opening: str, lines: Sequence[str]) -> list[str]:
    return [f"{{%- {opening} %}}", *_indented(lines), f"{{%- end{opening.split()[0]} %}}"]


def choose(cases: Mapping[str, Sequence[str]], otherwise: Sequence[str] = ()) -> list[str]:
    """An `if` with a branch for each condition. It is left out where every branch would write the same."""
    if all(list(lines) == list(otherwise) for lines in cases.values()):
        return list(otherwise)
    written = []
    for index, (condition, lines) in enumerate(cases.items()):
        written += [f"{{%- {'elif' if index else 'if'} {condition} %}}", *_indented(lines)]
    return [*written, *(["{%- else %}", *_indented(otherwise)] if otherwise else []), "{%- endif %}"]


def refuse(*pieces: Piece) -> list[str]:
    return write(Code(f"raise_exception({expression(pieces)})"))


def text_macro(joiner: str = "") -> list[str]:
    """Defines `text(content)`, which joins a message's text parts."""
    part = write(Code("part.text if part.type == 'text' else raise_exception('A part is not text.')"))
    parts = block("for part in content", [*choose({"not loop.first": write(joiner)}), *part])
    return block("macro text(content)", choose({"content is string": write(CONTENT), "content": parts}))


def preamble(default_system: Sequence[Piece], examples: Sequence[tuple[str, str]], joiner: str) -> list[str]:
    """Sets `system.text` to the last system prompt, and `turns` to the stored examples and the rest."""
    stored = [f"  {{'role': {quoted(role)}, 'content': {quoted(text)}}}," for role, text in examples]
    given = "messages | rejectattr('role', 'equalto', 'system') | list"
    return [
        *text_macro(joiner),
        *assign("system", f"namespace(text={expression(default_system)})"),
        *block(
            "for message in messages if message.role == 'system'",
            assign("system.text", "text(message.content)"),
        ),
        *assign("turns", "\n".join(["[", *stored, f"] + ({given})"]) if stored else given),
    ]


def each_turn(roles: Iterable[str], lines: Sequence[str]) -> list[str]:
    refusals = {
        f"message.role not in [{', '.join(map(quoted, roles))}]": refuse(
            "The role ", Code("message.role"), " is not supported here."
        ),
        "message.tool_calls": refuse("Tool calls are not supported here."),
    }
    return block(
        "for message in turns", [*choose(refusals), *assign("content", "text(message.content)"), *lines]
    )


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"  {line}" for line in lines]
