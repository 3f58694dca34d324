r"""The template writes a marker that is not one token in this tokenizer.

It is misspelled, or belongs to another model. It falls apart into ordinary text, which the model was
not trained on, which does not stop it, and which any user can type.

Bad:
    {{- '<|im_strat|>' + m.role + '\n' }}

Good:
    {{- '<|im_start|>' + m.role + '\n' }}
"""

from collections.abc import Iterator

from rolecall.checks import markers
from rolecall.checks.findings import Found, quoted
from rolecall.checks.trial import Trial

GROUP = "Tokens"


def check(trial: Trial) -> Iterator[Found]:
    seen = set()
    for outcome in trial.rendered:
        severity = trial.severity(outcome)
        for text, span, near in markers.broken(trial, outcome):
            if (text, severity) in seen:
                continue
            seen.add((text, severity))
            pieces = len(outcome.tokens_in(span))
            yield Found(
                severity,
                text,
                f"{quoted(text)} is not a token here, so the model gets {pieces} pieces of ordinary text.",
                f"Did you mean {quoted(near)}?"
                if near
                else "Use this model's own markers. For a fine-tune, add this one as a control token, with "
                "“Edit the vocabulary” on a saved version's page or with `rolecall vocabulary`.",
                outcome,
                span,
                cause=("marker", text),
            )
