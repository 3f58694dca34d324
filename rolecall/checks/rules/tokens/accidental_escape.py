r"""A backslash in the source does not do what was meant.

Inside quotes, `\n` is a newline, and so the `\b` of `\boxed` is a backspace. Outside quotes, or after a
second round of escaping, `\n` is a backslash and an n.

Bad:
    {{- '<|im_start|>' + m.role + '\\n' }}

Good:
    {{- '<|im_start|>' + m.role + '\n' }}
"""

import re
from collections.abc import Iterator

from rolecall.checks.rules import Found, Passage, Trial, matches, quoted

_ESCAPES = re.compile(
    r"(?:\\[nrt])+|(?:/n)+(?![a-z])|[\x00-\x08\x0b\x0c\x0e-\x1f]|\t(?=(?:ext|imes|heta|hink|au|o)\b)"
)
_NEAR = 12


def check(trial: Trial) -> Iterator[Found]:
    for at in matches(_ESCAPES, trial.rendered):
        is_literal = at.text.startswith(("\\", "/"))
        if at.origin.kind != "template" or (is_literal and _is_prose(at)):
            continue
        if is_literal:
            message = f"The template writes {quoted(at.text)} as two characters, not as whitespace."
            remedy = "Put it in a quoted string with one backslash, or use the character itself."
        else:
            message = f"The template writes a control character: {quoted(at.widened(0, 6).text)}."
            remedy = "Double the backslash."
        escape = at.text[:2]
        yield Found(trial.severity(at.outcome), escape, message, remedy, at, cause=("escape", escape))


def _is_prose(at: Passage) -> bool:
    """Instructions and JSON may hold an escape. A separator stands by a message or a control token."""
    text, (start, end) = at.outcome.text, at.span
    line = text[text.rfind("\n", 0, start) + 1 : start]
    is_separator = any(token.control or token.origin.kind == "input" for token in at.widened(_NEAR, 1).tokens)
    before, after = (at.outcome.rendered.origin_between(place, place + 1) for place in (start - 1, end))
    is_inside_input = before.kind == "input" and before == after  # It stands for a character of that input.
    return is_inside_input or line.count('"') % 2 == 1 or not (is_separator or end == len(text))
