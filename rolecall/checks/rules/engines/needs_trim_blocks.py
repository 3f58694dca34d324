"""The prompt is only right with `trim_blocks` and `lstrip_blocks`.

transformers sets both. An engine with Jinja's defaults, as in TGI, keeps the newline after each tag and
the indentation before it.

Bad:
    {% for m in messages %}

Good:
    {%- for m in messages %}
"""

from collections.abc import Iterator

from rolecall.checks import engines
from rolecall.checks.rules import Found, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    results = engines.results(trial.template, trial.rendered, trims_blocks=False)
    untrimmed = [(outcome, result) for outcome, result in results if result.text != outcome.text]
    trimmed = {outcome: result.text for outcome, result in trial.on_minijinja} if untrimmed else {}
    for outcome, result in untrimmed:
        if result.text is not None and result.text != trimmed.get(outcome, result.text):
            at, theirs = engines.first_difference(outcome, result.text)
            yield Found(
                "warning",
                "whitespace",
                f"An engine that does not trim blocks writes {quoted(theirs)} in place of {quoted(at.text)}.",
                "Open each tag with `{%-` or `{{-`, and write newlines inside strings.",
                at,
            )
            return
