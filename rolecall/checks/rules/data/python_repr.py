"""A list or an object is written as Python, not as JSON or text.

The model gets single quotes, `True` and `None`, which no tool-call parser reads back. For content
parts, it gets the whole list in place of the text.

Bad:
    {{- tools }}

Good:
    {{- tools | tojson }}
"""

import re
from collections.abc import Iterator

from rolecall.checks.placed import subject_of
from rolecall.checks.rules import Found, Passage, Trial, matches, quoted

_REPR = re.compile(r"\{'[^'\n]+': ")


def check(trial: Trial) -> Iterator[Found]:
    for outcome, (start, end) in matches(_REPR, trial.built_in):
        key = outcome.rendered.origin_between(start + 2, end - 3)
        if key.kind != "input":
            continue
        is_parts = ".content" in (key.path or "")
        subject = "content parts" if is_parts else subject_of(key)
        # A format may write arguments in Python's syntax. Only the whole of them is sure to be a slip.
        is_inner = re.search(r"\.arguments\.\w+[.\[]", key.path or "")
        yield Found(
            "warning" if is_parts or is_inner else trial.severity(outcome),
            subject,
            f"The {subject} are written as Python: {quoted(outcome.text[start : start + 40])}.",
            "Write each part's text, or refuse parts." if is_parts else "Write them with `| tojson`.",
            Passage(outcome, (start, end)),
        )
