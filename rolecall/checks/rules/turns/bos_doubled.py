"""The template writes BOS twice.

The model never saw that in training, and nothing in its output shows the cause.

Bad:
    {{- bos_token }}{%- for m in messages %}

Good:
    {%- for m in messages %}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    bos = trial.template.bos_id
    for outcome in trial.rendered:
        written = [token for token in outcome.tokens[:4] if token.text.strip()][:2]
        if [token.id for token in written] == [bos, bos]:
            message = f"The prompt starts with {quoted(written[0].text)} twice."
            at = Passage(outcome, (0, written[1].end))
            yield Found(trial.severity(outcome), written[0].text, message, "Write it once.", at)
