"""The shape of a format in which one token opens every turn and another ends it."""

from rolecall.checks import stops
from rolecall.checks.trial import Trial


def terminator(trial: Trial) -> int | None:
    reply = trial.plain_reply
    token = reply and stops.terminator(trial, reply)
    return token.id if token else None


def header(trial: Trial) -> list[int]:
    """The control tokens that open a question, if the first opens replies too. Empty in other formats."""
    reply, ending = trial.plain_reply, terminator(trial)
    if not (reply and reply.gap and reply.opening):
        return []
    following = [token.id for token in reply.gap.controls]
    after = following[following.index(ending) :] if ending is not None and ending in following else []
    found = [token_id for token_id in after if token_id != ending]
    return found if found and found[0] in [token.id for token in reply.opening.controls] else []
