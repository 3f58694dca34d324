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
from rolecall.checks.rules import Found, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    seen = set()
    for outcome in trial.rendered:
        severity = trial.severity(outcome)
        for at, near in markers.broken(trial, outcome, outcome.tokens):
            if (at.text, severity) in seen:
                continue
            seen.add((at.text, severity))
            pieces = len(at.tokens)
            yield Found(
                severity,
                at.text,
                f"{quoted(at.text)} is not a token here, so the model gets {pieces} pieces of ordinary text.",
                f"Did you mean {quoted(near)}?"
                if near
                else "Use this model's own markers. For a fine-tune, add this one as a control token, with "
                "“Edit the vocabulary” on a saved version's page or with `rolecall vocabulary`.",
                at,
                cause=("marker", at.text),
            )
