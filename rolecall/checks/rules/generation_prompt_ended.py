r"""The generation prompt ends with a stop.

The reply is over before the model has written anything, so it stops at once or starts a turn of its
own.

Bad:
    {{- '<|im_start|>assistant\n<|im_end|>\n' }}

Good:
    {{- '<|im_start|>assistant\n' }}
"""

from collections.abc import Iterator

from rolecall.checks.findings import Found, quoted
from rolecall.checks.trial import Trial

GROUP = "Turns"


def check(trial: Trial) -> Iterator[Found]:
    for reply in trial.replies:
        if reply.kind == "reply" and reply.prompt and reply.opening:
            last = [token for token in reply.prompt.tokens if token.text.strip()][-1:]
            is_usual = reply.opening.text.startswith(reply.prompt.text.rstrip())
            if last and last[0].id in trial.template.stop_ids and not is_usual:
                yield Found(
                    trial.severity(reply.prompt.outcome),
                    last[0].text,
                    f"The generation prompt ends with the stop {quoted(last[0].text)}.",
                    "End it where a reply's text would begin.",
                    reply.prompt.outcome,
                    (last[0].start, last[0].end),
                    cause=reply.disagreement,
                )
