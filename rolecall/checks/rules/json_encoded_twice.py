"""Text that is already a string is passed through `tojson`.

Arguments that arrive as a JSON string, as OpenAI's clients send them, become a quoted string full of backslashes.
The model then writes its own calls that way. Servers that parse arguments first hide this.

Bad:
    {{- arguments | tojson }}

Good:
    {{- arguments if arguments is string else arguments | tojson }}
"""

import json
from collections.abc import Iterator

from rolecall.checks.findings import Found, quoted
from rolecall.checks.trial import Trial
from rolecall.conversation import functions_called

GROUP = "Data"


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.rendered:
        conversation = outcome.probe.conversation
        called = (function for message in conversation.messages for function in functions_called(message))
        values = [("tool-call arguments", function.get("arguments")) for function in called]
        for subject, value in (*values, *(("tools", tool) for tool in conversation.tools or ())):
            once = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            twice = json.dumps(once, ensure_ascii=False)[1:-1]
            if twice != once and (at := outcome.text.find(twice)) >= 0:
                is_string = isinstance(value, str)
                yield Found(
                    "warning" if is_string else trial.severity(outcome),
                    subject + " given as a string" * is_string,
                    f"The {subject}{', given as a string,' * is_string} are encoded twice: {quoted(twice)}.",
                    "Use `tojson` once, and only on a value that is not yet a string.",
                    outcome,
                    (at, at + len(twice)),
                )
