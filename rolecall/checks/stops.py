"""Where a template's stops fall, and the fixes that change them."""

from rolecall.checks.findings import Fix
from rolecall.checks.passages import Passage
from rolecall.checks.replies import Reply
from rolecall.checks.trial import Trial
from rolecall.tokens.encoding import Token


def stops_in(trial: Trial, passage: Passage | None) -> bool:
    """Whether a server stops here. Most match stop strings after dropping the control tokens."""
    tokens = passage.tokens if passage else []
    if any(token.id in trial.template.stop_ids for token in tokens):
        return True
    decoded = "".join(token.text for token in tokens if token.id not in trial.special_texts)
    return any(string in decoded for string in trial.template.stop_strings)


def terminator(trial: Trial, reply: Reply) -> Token | None:
    """The control token that a model should stop at. A closing tag such as `</tool_call>` is not one."""
    tags = trial.template.allow.get("assistant", ())
    ending = [token for token in reply.ending.controls if token.text not in tags]
    if reply.opening and reply.ending.text.endswith(reply.opening.text):
        return ending[0] if ending else None  # The rest opens the next reply.
    also_in_history = {token.id for token in reply.gap.controls} if reply.gap else set()
    candidates = [token for token in ending if token.id in also_in_history] or ending
    return candidates[-1] if candidates else None


def stops_at_next_turn(trial: Trial) -> bool:
    """Some formats have no terminator. The model writes what opens the next turn, and that is the stop."""
    reply = trial.plain_reply
    if not (reply and reply.gap and reply.opening) or reply.ending.controls or not stops_in(trial, reply.gap):
        return False
    written = [token for token in reply.gap.tokens if token.text.strip()]
    at = next((index for index, token in enumerate(written) if token.id in trial.template.stop_ids), None)
    if at is None:
        return True
    opens_first_turn = written[at].id in [
        token.id for token in reply.gap.outcome.tokens_in((0, reply.opening.span[0]))
    ]
    return opens_first_turn and not any(token.control for token in written[at + 1 : at + 2])


def with_id(trial: Trial, token_id: int, instead_of: str | None = None) -> Fix:
    ids = {"stop_ids": list(dict.fromkeys([*trial.template.stop_ids, token_id]))}
    if instead_of is None:
        return Fix(label=f"Add stop ID {token_id}", changes=ids)
    return Fix(label=f"Use stop ID {token_id}", changes=ids | without(trial, instead_of).changes)


def without(trial: Trial, stop: int | str) -> Fix:
    if isinstance(stop, int):
        ids = [each for each in trial.template.stop_ids if each != stop]
        return Fix(label=f"Remove stop ID {stop}", changes={"stop_ids": ids})
    strings = [each for each in trial.template.stop_strings if each != stop]
    return Fix(label="Remove the stop string", changes={"stop_strings": strings})
