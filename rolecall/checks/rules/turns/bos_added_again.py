"""The template writes BOS, and the tokenizer adds another by default.

The template is right. But a server that encodes the rendered text with the tokenizer's defaults, as
completion endpoints do, gives the model two.

Bad:
    add_bos_token = true

Good:
    add_bos_token = false
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    leading = trial.vocabulary.leading_ids
    for outcome in trial.rendered[:1]:
        if leading and outcome.ids[:1] == leading[-1:]:
            bos = outcome.tokens[0]
            yield Found(
                "info",
                bos.text,
                f"Encoded with the tokenizer's defaults, this prompt starts with {quoted(bos.text)} twice.",
                "Send token IDs, or encode with `add_special_tokens=False`.",
                Passage.of(outcome, bos),
            )
