"""A list, an object, a boolean or a null is written as Python, not as JSON or text.

The model gets single quotes, `True` and `None`, which no tool-call parser reads back. For content
parts, it gets the whole list in place of the text. That is only for information if the template has no
support for parts, since servers then join them into a string. A call that is Python throughout is fine.

Bad:
    {{- tools }}

Good:
    {{- tools | tojson }}
"""

import re
from collections.abc import Iterator

from rolecall.checks.placed import subject_of
from rolecall.checks.rules import Found, Passage, Severity, Trial, matches, quoted

_REPR = re.compile(r"\{'[^'\n]+': ")
_LIST = re.compile(r"(?<!\w)\['\w+', '\w+'")
_LITERAL = re.compile(r"\b(?:True|False|None)\b|\['\w+'\]")
_JSON_LITERAL = re.compile(r"\b(?:true|false|null)\b")


def check(trial: Trial) -> Iterator[Found]:
    yield from _objects(trial)
    yield from _other_arguments(trial)
    for at in matches(_LIST, filter(None, [trial.outcome("enums")])):
        if at.origin.kind == "input":
            message = f"The tools' enums are written as Python: {quoted(at.text)}."
            yield Found("warning", "tools", message, "Write them with `| tojson`.", at)


def _objects(trial: Trial) -> Iterator[Found]:
    for outcome, (start, end) in matches(_REPR, trial.built_in):
        key = outcome.rendered.origin_between(start + 2, end - 3)
        if key.kind != "input":
            continue
        is_parts = ".content" in (key.path or "")
        subject = "content parts" if is_parts else subject_of(key)
        # A format may write arguments in Python's syntax. Only the whole of them is sure to be a slip.
        is_inner = re.search(r"\.arguments\.\w+[.\[]", key.path or "")
        severity: Severity = "warning" if is_parts or is_inner else trial.severity(outcome)
        yield Found(
            "info" if is_parts and "content part" not in trial.written_kinds else severity,
            subject,
            f"The {subject} are written as Python: {quoted(outcome.text[start : start + 40])}.",
            "Write each part's text, or refuse parts." if is_parts else "Write them with `| tojson`.",
            at := Passage(outcome, (start, end)),
            cause=("python", at.line) if is_inner else None,
        )


def _other_arguments(trial: Trial) -> Iterator[Found]:
    for outcome in filter(None, map(trial.outcome, ("arguments of each type", "deeply nested arguments"))):
        for name in (each for each in trial.placed(outcome) if each.piece.kind == "tool call" and each.spans):
            end = name.spans[0][1]
            is_python = outcome.text.startswith("(", end) and not _JSON_LITERAL.search(outcome.text, end)
            if not is_python and (literal := _LITERAL.search(outcome.text, end)):
                at = Passage(outcome, literal.span())
                message = f"An argument is written as Python: {quoted(at.text)}."
                remedy = "Write all but strings with `| tojson`."
                yield Found("warning", "argument values", message, remedy, at, cause=("python", at.line))
