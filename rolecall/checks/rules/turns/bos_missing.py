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
from rolecall.checks.rules import Found, Passage, Trial, quoted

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
                Passage.of(outcome, first),
                cause=markers.cause_in(trial, Passage(outcome, (0, _OPENING))) or "start of the prompt",
                is_effect=True,
            )
