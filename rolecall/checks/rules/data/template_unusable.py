"""There is no template, it has a syntax error, or it refuses even a single question.

No conversation can be rendered, so most other rules have nothing to look at.

Bad:
    {%- for m in messages }

Good:
    {%- for m in messages %}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Trial, quoted
from rolecall.errors import RefusalError


def check(trial: Trial) -> Iterator[Found]:
    single = trial.outcome("single turn")
    if not trial.template.sources:
        yield Found(
            "error",
            "source",
            "This model has no chat template yet.",
            "Write one, or start from a layout preset.",
        )
    elif error := trial.prober.fault:
        yield Found("error", "syntax", error.message, "Mend the source at this line.", line=error.line)
    elif single and isinstance(single.error, RefusalError):
        message = f"The template refuses a single question: {quoted(single.error.message)}"
        remedy = "If it needs a variable, give that a default."
        yield Found("warning", "single turn", message, remedy, single, line=single.error.line)
