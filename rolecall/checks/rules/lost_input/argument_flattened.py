"""Calls with different arguments give the same prompt.

A list is written as its items, nesting is lost, or a null becomes empty text. The model learns calls that
no parser can turn back into what was meant.

Bad:
    {%- for name, value in arguments.items() if arguments is mapping %}
    {{- name }}={{ value if value is string else value | tojson if value }} {% endfor %}

Good:
    {{- arguments if arguments is string else arguments | tojson }}
"""

import json
from collections.abc import Iterator

from rolecall.checks.contrasts import is_same_with
from rolecall.checks.rules import Found, Trial, quoted
from rolecall.placement import written_in

# For each probe, its arguments that must not look like another value, with a subject for when they do.
_UNLIKE: dict[str, list[tuple[str, str, object]]] = {
    "arguments of each type": [
        ("null", "coupon", ""),
        ("empty list or object", "extras", ""),
        ("empty list or object", "wrap", ""),
        ("empty list or object", "extras", None),
        ("null", "note", None),
    ],
    "deeply nested arguments": [
        ("nesting", "tags", "retail"),
        ("nesting", "sizes", [[26], [27, 28]]),
        ("nesting", "rider", {"build": {"inseam": 81, "club": "Velo Bern"}}),
    ],
}


def check(trial: Trial) -> Iterator[Found]:
    for outcome in filter(None, map(trial.outcome, _UNLIKE)):
        given = outcome.probe.conversation.messages[1]["tool_calls"][0]["function"]["arguments"]
        if json.dumps(given) in outcome.text or not all(each.spans for each in trial.placed(outcome)):
            continue
        for subject, name, other in _UNLIKE[outcome.probe.base]:
            steps = ("messages", 1, "tool_calls", 0, "function", "arguments", name)
            # An argument that is left out altogether has a finding of its own.
            is_written = name in written_in(outcome.rendered).fields.get("messages[1].tool_calls", "")
            if is_written and is_same_with(trial, outcome, steps, other):
                one, another = (quoted(json.dumps(value)) for value in (given[name], other))
                message = f"The arguments {one} and {another} are written alike."
                yield Found("warning", subject, message, "Write all but strings with `| tojson`.", outcome)
