"""A stop string spells a control token that decoders drop.

Servers match stop strings against decoded text, and by default they decode without special tokens. So
the string never matches, and the model does not stop.

Bad:
    stop_strings = ["<|endoftext|>"]

Good:
    stop_strings = []
"""

from collections.abc import Iterator

from rolecall.checks import stops
from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    special = {text: token_id for token_id, text in trial.special_texts.items()}
    for string in trial.template.stop_strings:
        text = max((text for text in special if text in string), key=len, default=None)
        if text is None or (text == string and special[text] in trial.template.stop_ids):
            continue
        token_id = special[text]
        unstopped = (reply.ending for reply in trial.replies if not stops.stops_in(trial, reply.ending))
        ends = ((ending.outcome, token) for ending in unstopped for token in ending.controls)
        at = next((Passage.of(outcome, token) for outcome, token in ends if token.id == token_id), None)
        yield Found(
            "error" if at else "warning",
            string,
            f"The stop string {quoted(string)} never matches: decoders drop the control token {token_id}.",
            f"Use the stop ID {token_id} instead.",
            at,
            fix=stops.with_id(trial, token_id, instead_of=string),
            cause=("does not stop", token_id),
        )
