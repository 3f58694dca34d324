r"""The template writes a character that cannot be seen.

A byte-order mark, a zero-width space or a no-break space comes from an editor or a web page. The source
looks right, and the model gets tokens that it was not trained on.

Bad:
    {{- '<|im_start|>' + m.role + '\u200b\n' }}

Good:
    {{- '<|im_start|>' + m.role + '\n' }}
"""

import re
import unicodedata
from collections.abc import Iterator

from rolecall.checks.findings import Found
from rolecall.checks.trial import Trial

GROUP = "Tokens"

_INVISIBLE = re.compile("[\u00a0\u00ad\u200b\u200e\u200f\u2028\u2029\u2060\ufeff]")


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.rendered:
        for match in _INVISIBLE.finditer(outcome.text):
            if outcome.rendered.origin_between(*match.span()).kind == "template":
                name = f"U+{ord(match[0]):04X} {unicodedata.name(match[0])}"
                # In the middle of a default prompt's prose, it may well have been there in training.
                nearby = outcome.tokens_in((max(match.start() - 16, 0), match.end() + 1))
                is_in_separator = not match.start() or any(token.control for token in nearby)
                severity = trial.severity(outcome) if is_in_separator else "warning"
                yield Found(
                    severity,
                    name,
                    f"The template writes {name}.",
                    "Remove it.",
                    outcome,
                    match.span(),
                    cause=name,
                )
