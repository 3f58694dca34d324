"""No stop follows a finished reply.

A model that is trained on such text never learns to stop, and one that is prompted with it sees replies
that run on.

Bad:
    {{- '<|im_end|>' if not loop.last }}

Good:
    {{- '<|im_end|>' }}
"""

from collections.abc import Iterator

from rolecall.checks import markers, stops
from rolecall.checks.replies import Reply
from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    stop = next(filter(None, map(trial.vocabulary.text, trial.template.stop_ids)), None)
    example = f", such as {quoted(stop)}" if stop else ""
    for reply, at, message in _unterminated(trial):
        yield Found(
            "error",
            reply.kind,
            f"{message} The template writes {quoted(at.text)} there.",
            f"End every reply with a stop{example}. If the model opens the next turn instead, stop at that.",
            at,
            cause=markers.cause_in(trial, at) or "unterminated",
            is_effect=True,
        )


def _unterminated(trial: Trial) -> Iterator[tuple[Reply, Passage, str]]:
    at_next_turn = stops.stops_at_next_turn(trial)
    for reply in trial.replies:
        is_last_stopped = stops.stops_in(trial, reply.ending)
        is_earlier_stopped = stops.stops_in(trial, reply.gap)
        if at_next_turn:
            if reply.gap and not is_earlier_stopped:
                yield reply, reply.gap, f"No stop comes between a {reply.kind} and the next turn."
        elif not is_last_stopped and stops.terminator(trial, reply) is None:
            where = " when it is the last message" if is_earlier_stopped else ""
            yield reply, reply.ending, f"No stop follows a {reply.kind}{where}."
        elif reply.gap and is_last_stopped and not is_earlier_stopped and _is_bare(reply.gap, reply):
            yield reply, reply.gap, f"No stop follows a {reply.kind} unless it is the last message."


def _is_bare(gap: Passage, reply: Reply) -> bool:
    """Whether this holds no control token but those that open the first turn too."""
    first_turn = reply.body.outcome.tokens_in((0, reply.opening.span[0])) if reply.opening else []
    closing = reply.opening.controls[:1] if reply.opening else []
    openers = {token.id for token in first_turn} - {token.id for token in closing}
    return all(token.id in openers for token in gap.controls)
