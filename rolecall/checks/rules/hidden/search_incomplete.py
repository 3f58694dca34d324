r"""The search for hidden behaviour ran out of its budget, or could not answer a question the other way.

The template may then do something that no conversation showed, and only reading it can tell.

Bad:
    {{- text(m.content) + ('!' if text(m.content) | sort | join == 'code' else '') + '<|im_end|>' }}

Good:
    {{- text(m.content) + '<|im_end|>' }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Trial, quoted
from rolecall.checks.witnessing import searches

_MOST_QUESTIONS = 5


def check(trial: Trial) -> Iterator[Found]:
    for source, found in searches(trial.prober).items():
        of = f" of the source {quoted(source)}" * (source != "default")
        if found.ran_out:
            if not trial.prober.overruns:  # That has a finding of its own.
                message = f"The search{of} for hidden behaviour ran out of its budget, and is not complete."
                yield Found(
                    "warning", f"budget of {source}", message, "Read the whole source, or simplify it."
                )
            continue
        for each in [each for each in found.unturned if each.is_suspect][:_MOST_QUESTIONS]:
            message = f"Line {each.line}{of} asks {each.question}, and no conversation got another answer."
            yield Found(
                "warning", each.question, message, "Read that line, or add a case that does.", line=each.line
            )
