"""A stop ID is ordinary text.

Generation ends whenever the model writes that text, in the middle of a reply too. It usually comes from
another model's IDs: 0, 1 and 2 are special in Llama's vocabulary, and `!`, `"` and `#` in GPT-2's.

Bad:
    stop_ids = [2, 19]

Good:
    stop_ids = [2]
"""

from collections.abc import Iterator

from rolecall.checks import stops
from rolecall.checks.rules import Found, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for token_id in trial.template.stop_ids:
        text = trial.vocabulary.text(token_id)
        if text is not None and token_id not in trial.marker_ids:
            yield Found(
                "error",
                str(token_id),
                f"Stop ID {token_id} is the ordinary text {quoted(text)}, so it cuts replies short.",
                "Remove this stop ID.",
                fix=stops.without(trial, token_id),
                cause=("stops too soon", token_id),
            )
