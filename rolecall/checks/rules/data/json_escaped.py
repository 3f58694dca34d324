r"""Characters in tools or arguments reach the model as escapes.

`Zürich` becomes `Z\u00fcrich`, or `&` becomes `&amp;`. That costs tokens, and the model copies the
escapes into its calls.

Bad:
    {{- tools | tojson(ensure_ascii=true) }}

Good:
    {{- tools | tojson }}
"""

import re
from collections.abc import Iterator

from rolecall.checks.placed import subject_of
from rolecall.checks.rules import Found, Trial, matches, quoted

_ESCAPE = re.compile(r"\\u(?!00[01])[0-9a-f]{4}|&(?:amp|quot|lt|gt|#3[49]);")


def check(trial: Trial) -> Iterator[Found]:
    for at in matches(_ESCAPE, trial.built_in):
        is_json = at.text.startswith("\\")
        # A message that is escaped as HTML counts as altered.
        if at.origin.path and (is_json or ".content" not in at.origin.path):
            subject = subject_of(at.origin)
            message = f"The {subject} reach the model with escapes such as {quoted(at.text)}."
            remedy = "Remove `ensure_ascii=true`." if is_json else "Remove the `escape` or `safe` filter."
            yield Found("warning", subject, message, remedy, at)
