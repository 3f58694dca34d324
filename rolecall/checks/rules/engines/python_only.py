r"""The template works only in Python's Jinja.

Servers written in Rust render with minijinja, which lacks some of Python's methods and treats a few
values differently. This rule renders every probe with it too.

Bad:
    {{- '<|im_start|>' + m.role.casefold() + '\n' }}

Good:
    {{- '<|im_start|>' + m.role + '\n' }}
"""

from collections.abc import Iterator

from rolecall.checks import engines
from rolecall.checks.rules import Found, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for outcome, result in trial.on_minijinja:
        # A feature that is written as Python is lost in either engine.
        if trial.lacks_for(outcome) or result.text == outcome.text:
            continue
        remedy = "Use Jinja's own filters and tests in place of Python's behaviour."
        if result.text is None:
            message = f"minijinja fails on this: {result.error}."
            yield Found("warning", result.error, message, remedy, outcome, line=result.line)
        else:
            at, theirs = engines.first_difference(outcome, result.text)
            message = f"minijinja writes {quoted(theirs)} in place of {quoted(at.text)}."
            yield Found("warning", "other text", message, remedy, at)
