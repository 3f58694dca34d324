"""Replies open with a header, and `add_generation_prompt` does not write it.

The model is left at the end of the user's turn, and may go on as the user, or write the header into its
answer.

Bad:
    {%- if false %}

Good:
    {%- if add_generation_prompt %}
"""

from collections.abc import Iterator

from rolecall.checks.replies import split_at_reasoning
from rolecall.checks.rules import Found, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for reply, prompt, opening in trial.prompted_replies():
        header = split_at_reasoning(opening.text)[0]
        missing = header.removeprefix(prompt.text)
        adds_nothing = reply.unprompted and len(prompt.text) <= len(reply.unprompted.text)
        if adds_nothing and header.startswith(prompt.text) and missing.strip():
            message = f"Replies open with {quoted(missing)}, and the generation prompt does not write that."
            remedy = "End the template with that text inside `{%- if add_generation_prompt %}`."
            severity = trial.severity(prompt.outcome)
            yield Found(severity, reply.context, message, remedy, prompt, cause=reply.disagreement)
