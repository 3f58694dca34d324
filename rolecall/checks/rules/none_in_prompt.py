"""The word `None` reaches the prompt in place of a missing value.

The model reads it as text, and a fine-tuned one learns to write it. transformers drops a message's null
fields before rendering, but its earlier releases and other renderers pass them on.

Bad:
    {{- m.content if m.content is not iterable else text(m.content) }}

Good:
    {{- text(m.content) }}
"""

import re
from collections.abc import Iterator

from rolecall.checks.findings import Found
from rolecall.checks.trial import Trial

GROUP = "Data"


def check(trial: Trial) -> Iterator[Found]:
    for outcome in (*trial.rendered, *trial.with_nulls_kept):
        for match in re.finditer("None", outcome.text):
            if outcome.rendered.origin_between(*match.span()).kind == "unknown":
                keeps_nulls = outcome.options.keep_nulls
                yield Found(
                    "warning" if keeps_nulls or outcome.probe.case else trial.severity(outcome),
                    "null field" if keeps_nulls else "missing value",
                    "The prompt holds the word `None`"
                    + " if a message's null fields are passed on" * keeps_nulls
                    + ".",
                    "Write nothing for a missing value, as `message.content or ''` does.",
                    outcome,
                    match.span(),
                    cause=("none", outcome.line_at(match.span())),
                )
