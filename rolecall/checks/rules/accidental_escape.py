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

from rolecall.checks.findings import Found, quoted
from rolecall.checks.probing import Outcome, Span
from rolecall.checks.trial import Trial

GROUP = "Tokens"

_ESCAPES = re.compile(
    r"(?:\\[nrt])+|(?:/n)+(?![a-z])|[\x00-\x08\x0b\x0c\x0e-\x1f]|\t(?=(?:ext|imes|heta|hink|au|o)\b)"
)
_NEAR = 12


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.rendered:
        for match in _ESCAPES.finditer(outcome.text):
            span, is_literal = match.span(), match[0].startswith(("\\", "/"))
            if outcome.rendered.origin_between(*span).kind != "template" or (
                is_literal and _is_prose(outcome, span)
            ):
                continue
            if is_literal:
                message = f"The template writes {quoted(match[0])} as two characters, not as whitespace."
                remedy = "Put it in a quoted string with one backslash, or use the character itself."
            else:
                message = f"The template writes a control character: {quoted(outcome.text[span[0] :][:7])}."
                remedy = "Double the backslash."
            yield Found(
                trial.severity(outcome),
                match[0][:2],
                message,
                remedy,
                outcome,
                span,
                cause=("escape", match[0][:2]),
            )


def _is_prose(outcome: Outcome, span: Span) -> bool:
    """Instructions and JSON may hold an escape. A separator stands by a message or a control token."""
    line = outcome.text[outcome.text.rfind("\n", 0, span[0]) + 1 : span[0]]
    nearby = outcome.tokens_in((max(span[0] - _NEAR, 0), span[1] + 1))
    is_separator = any(token.control or token.origin.kind == "input" for token in nearby)
    return line.count('"') % 2 == 1 or not (is_separator or span[1] == len(outcome.text))
