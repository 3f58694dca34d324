r"""The generation prompt ends with a stop.

The reply is over before the model has written anything, so it stops at once or starts a turn of its
own.

Bad:
    {{- '<|im_start|>assistant\n<|im_end|>\n' }}

Good:
    {{- '<|im_start|>assistant\n' }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for reply, prompt, opening in trial.prompted_replies():
        last = [token for token in prompt.tokens if token.text.strip()][-1:]
        is_usual = opening.text.startswith(prompt.text.rstrip())
        if last and last[0].id in trial.template.stop_ids and not is_usual:
            yield Found(
                trial.severity(prompt.outcome),
                last[0].text,
                f"The generation prompt ends with the stop {quoted(last[0].text)}.",
                "End it where a reply's text would begin.",
                Passage.of(prompt.outcome, *last),
                cause=reply.disagreement,
            )
