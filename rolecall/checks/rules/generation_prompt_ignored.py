"""Replies open with a header, and `add_generation_prompt` does not write it.

The model is left at the end of the user's turn, and may go on as the user, or write the header into its
answer.

Bad:
    {%- if false %}

Good:
    {%- if add_generation_prompt %}
"""

from collections.abc import Iterator

from rolecall.checks.findings import Found, quoted
from rolecall.checks.replies import split_at_reasoning
from rolecall.checks.trial import Trial

GROUP = "Turns"


def check(trial: Trial) -> Iterator[Found]:
    for reply in trial.replies:
        if reply.kind == "reply" and reply.prompt and reply.opening and reply.unprompted:
            header = split_at_reasoning(reply.opening.text)[0]
            missing = header.removeprefix(reply.prompt.text)
            adds_nothing = len(reply.prompt.text) <= len(reply.unprompted.text)
            if adds_nothing and header.startswith(reply.prompt.text) and missing.strip():
                yield Found(
                    trial.severity(reply.prompt.outcome),
                    reply.context,
                    f"Replies open with {quoted(missing)}, and the generation prompt does not write that.",
                    "End the template with that text inside `{%- if add_generation_prompt %}`.",
                    reply.prompt.outcome,
                    reply.prompt.span,
                    cause=reply.disagreement,
                )
