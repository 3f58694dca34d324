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
from rolecall.checks.findings import Fix, Found, quoted
from rolecall.checks.probing import Span
from rolecall.checks.replies import Between, Reply
from rolecall.checks.trial import Trial

GROUP = "Stops"


def check(trial: Trial) -> Iterator[Found]:
    for reply in trial.replies:
        if reply.kind != "turn of parallel calls":
            yield from _stops_in(trial, reply, _written_by_the_model(reply))


def _written_by_the_model(reply: Reply) -> Between:
    start, end = reply.body.span
    if reply.prompt and reply.opening and reply.opening.text.startswith(reply.prompt.text):
        start = reply.opening.span[0] + len(reply.prompt.text)
    return Between(reply.body.outcome, (start, end))


def _stops_in(trial: Trial, reply: Reply, inside: Between) -> Iterator[Found]:
    found: list[tuple[int | str, Span, Fix]] = [
        (token.id, (token.start, token.end), stops.without_id(trial, token.id))
        for token in inside.tokens
        if token.id in trial.template.stop_ids
    ]
    for string in trial.template.stop_strings:
        if (at := inside.outcome.text.find(string, *inside.span)) >= 0:
            found.append((string, (at, at + len(string)), stops.without_string(trial, string)))
    for stop, span, fix in found:
        text = inside.outcome.text[slice(*span)]
        message = f"The stop {quoted(text)} comes in the middle of a {reply.kind}, and would cut it short."
        cause = ("stops too soon", stop)
        yield Found(
            "error",
            str(stop),
            message,
            "Remove this stop.",
            inside.outcome,
            span,
            fix=fix,
            cause=cause,
            is_effect=True,
        )
