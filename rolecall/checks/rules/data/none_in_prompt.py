"""The word `None` reaches the prompt in place of a missing value.

The model reads it as text, and a fine-tuned one learns to write it. transformers drops a message's null
fields before rendering, but its earlier releases and other renderers pass them on.

Bad:
    {{- m.content if m.content is not iterable else text(m.content) }}

Good:
    {{- text(m.content) }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Trial, matches

_WITH_A_NULL = ("arguments of each type", "schema with anyOf")


def check(trial: Trial) -> Iterator[Found]:
    for at in matches("None", (*trial.rendered, *trial.with_nulls_kept)):
        # A null that is an argument or a default is a value, and not a missing one.
        if at.origin.kind == "unknown" and at.outcome.probe.base not in _WITH_A_NULL:
            keeps_nulls = at.outcome.options.keep_nulls
            when = " if a message's null fields are passed on" if keeps_nulls else ""
            yield Found(
                "warning" if keeps_nulls or at.outcome.probe.case else trial.severity(at.outcome),
                "null field" if keeps_nulls else "missing value",
                f"The prompt holds the word `None`{when}.",
                "Write nothing for a missing value, as `message.content or ''` does.",
                at,
                cause=("none", at.line),
            )
