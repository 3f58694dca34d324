"""The model's own `response_template` misreads what its template writes.

transformers reads replies with it, and so do trl and some servers. It was tried with transformers' own
parser, on replies that the template wrote.

Bad:
    response_template = {"start_anchor": "assistant", "fields": {"content": {"close": "</s>"}}}

Good:
    response_template = null
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Trial
from rolecall.io.wording import listed
from rolecall.template.response_proof import misreadings


def check(trial: Trial) -> Iterator[Found]:
    given = trial.template.response_template
    if given and trial.reply_format and (wrong := misreadings(trial.template, given)):
        yield Found(
            "warning",
            "response_template",
            f"It misreads these sample replies: {listed(list(wrong))}. {next(iter(wrong.values()))}".replace(
                "`", ""
            ),
            "Mend it, or remove it. The `hf` export writes one that is proved, where it can.",
        )
