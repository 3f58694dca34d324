"""A tool's result is written under the name or the ID of another call.

The model takes one tool's answer for another's. Results may come back in any order, and only their
`tool_call_id` says which call each answers.

Bad:
    {%- set asked = messages | selectattr('tool_calls') | first %}
    {{- asked.tool_calls[0].id + ': ' if m.role == 'tool' }}
    {{- text(m.content) + '<|im_end|>' }}

Good:
    {{- text(m.content) + '<|im_end|>' }}
"""

from collections.abc import Iterator

from rolecall.checks.labels import mislabels
from rolecall.checks.rules import Found, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.built_in:
        for what, result, at, right in mislabels(trial, outcome):
            message = (
                f"The result {quoted(result.text)} of {quoted(right)} is written under {quoted(at.text)}."
            )
            remedy = "Find its call by the result's `tool_call_id`."
            yield Found(trial.severity(outcome), what, message, remedy, at, cause="mislabelled")
