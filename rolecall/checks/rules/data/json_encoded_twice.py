"""Text that is already a string is passed through `tojson`.

Arguments that arrive as a JSON string, as OpenAI's clients send them, become a quoted string full of
backslashes. The model then writes its own calls that way. Servers that parse arguments first hide this.

Bad:
    {{- arguments | tojson }}

Good:
    {{- arguments if arguments is string else arguments | tojson }}
"""

import re
from collections.abc import Iterator

from rolecall.checks.placed import subject_of
from rolecall.checks.rules import Found, Trial, matches, quoted

_ESCAPED_KEY = re.compile(r'\{(?:\\n| )*\\"\w+\\":.{0,24}')


def check(trial: Trial) -> Iterator[Found]:
    for at in matches(_ESCAPED_KEY, trial.built_in):
        outcome, (start, _) = at
        origin = outcome.rendered.origin_between(start, start + 1)
        if origin.path:
            has_strings = outcome.probe.conversation.has_string_arguments
            was_string = origin.role == "tool" or (has_strings and origin.role == "assistant")
            subject = subject_of(origin) + " given as a string" * was_string
            yield Found(
                "warning" if was_string else trial.severity(outcome),
                subject,
                f"The {subject} are encoded as JSON twice: {quoted(at.text)}.",
                "Use `tojson` once, and only on a value that is not yet a string.",
                at,
                cause=("encoded twice", subject_of(origin)),
            )
