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

from rolecall.checks.rules import Found, Trial, matches

_INVISIBLE = re.compile("[\u00a0\u00ad\u200b\u200e\u200f\u2028\u2029\u2060\ufeff]")


def check(trial: Trial) -> Iterator[Found]:
    for at in matches(_INVISIBLE, trial.rendered):
        if at.origin.kind == "template":
            name = f"U+{ord(at.text):04X} {unicodedata.name(at.text)}"
            # In the middle of a default prompt's prose, it may well have been there in training.
            is_in_separator = at.span[0] == 0 or at.widened(16, 1).controls
            severity = trial.severity(at.outcome) if is_in_separator else "warning"
            yield Found(severity, name, f"The template writes {name}.", "Remove it.", at, cause=name)
