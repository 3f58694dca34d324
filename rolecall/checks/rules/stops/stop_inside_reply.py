"""A stop falls in the middle of a reply.

The reply is cut there. A stop on the tag that ends reasoning leaves no answer, and one on the tag that
opens a tool call leaves no call.

Bad:
    stop_strings = ["</think>"]

Good:
    stop_strings = []
"""

from collections.abc import Iterator

from rolecall.checks import stops
from rolecall.checks.replies import Reply
from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for reply in trial.replies:
        if reply.kind != "turn of parallel calls":
            for stop, at in _stops_in(trial, _written_by_the_model(reply)):
                yield Found(
                    "error",
                    str(stop),
                    f"The stop {quoted(at.text)} comes in the middle of a {reply.kind}, "
                    "and would cut it short.",
                    "Remove this stop.",
                    at,
                    fix=stops.without(trial, stop),
                    cause=("stops too soon", stop),
                    is_effect=True,
                )


def _written_by_the_model(reply: Reply) -> Passage:
    start, end = reply.body.span
    if reply.prompt and reply.opening and reply.opening.text.startswith(reply.prompt.text):
        start = reply.opening.span[0] + len(reply.prompt.text)
    return Passage(reply.body.outcome, (start, end))


def _stops_in(trial: Trial, inside: Passage) -> Iterator[tuple[int | str, Passage]]:
    for token in inside.tokens:
        if token.id in trial.template.stop_ids:
            yield token.id, Passage.of(inside.outcome, token)
    for string in trial.template.stop_strings:
        if (at := inside.outcome.text.find(string, *inside.span)) >= 0:
            yield string, Passage(inside.outcome, (at, at + len(string)))
