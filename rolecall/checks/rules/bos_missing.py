"""The tokenizer starts every text with BOS, and the template does not.

A rendered prompt is encoded with no tokens added, so the model gets no BOS. Many models do much worse
without it.

Bad:
    add_bos_token = true
    bos_token = "<|endoftext|>"

Good:
    add_bos_token = true
    bos_token = "<|im_start|>"
"""

from collections.abc import Iterator

from rolecall.checks import markers
from rolecall.checks.findings import Found, quoted
from rolecall.checks.replies import Between
from rolecall.checks.trial import Trial

GROUP = "Turns"
_OPENING = 32


def check(trial: Trial) -> Iterator[Found]:
    leading = trial.vocabulary.leading_ids
    for outcome in trial.rendered:
        if leading and outcome.ids and outcome.ids[0] != leading[0]:
            bos = trial.vocabulary.text(leading[0]) or ""
            first = outcome.tokens[0]
            comes_later = leading[0] in outcome.ids[:3]
            yield Found(
                trial.severity(outcome),
                bos,
                f"The prompt starts with {quoted(first.text)}, where this tokenizer puts {quoted(bos)}.",
                "Remove what is written before it."
                if comes_later
                else "Start the template with `{{- bos_token }}`.",
                outcome,
                (first.start, first.end),
                cause=markers.cause_in(trial, Between(outcome, (0, _OPENING))) or "start of the prompt",
                is_effect=True,
            )
