r"""Characters in tools or arguments reach the model as escapes.

`Zürich` becomes `Z\u00fcrich`, or `&` becomes `&amp;`. That costs tokens, and the model copies the escapes into its calls.

Bad:
    {{- tools | tojson(ensure_ascii=true) }}

Good:
    {{- tools | tojson }}
"""

import re
from collections.abc import Iterator

from rolecall.checks.findings import Found, quoted
from rolecall.checks.trial import Trial

GROUP = "Data"

_ESCAPE = re.compile(r"\\u(?!00[01])[0-9a-f]{4}|&(?:amp|quot|lt|gt|#3[49]);")


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.rendered:
        for match in _ESCAPE.finditer(outcome.text):
            path = outcome.rendered.origin_between(*match.span()).path or ".content"
            # A case may hold such text itself.
            if ".content" not in path and match[0] not in repr(outcome.probe.conversation):
                subject = "tool-call arguments" if ".tool_calls" in path else re.split(r"\W", path)[0]
                remedy = (
                    "Remove `ensure_ascii=true`."
                    if match[0][0] == "\\"
                    else "Remove the `escape` or `safe` filter."
                )
                message = f"The {subject} reach the model with escapes such as {quoted(match[0])}."
                yield Found("warning", subject, message, remedy, outcome, match.span())
