"""Where a template's stops fall, and the fixes that change them."""

from rolecall.checks.findings import Fix
from rolecall.checks.replies import Between, Reply
from rolecall.checks.trial import Trial
from rolecall.tokens.encoding import Token


def is_marker(trial: Trial, token_id: int) -> bool:
    """A control token, or an added one that could be: not ordinary text, and not a run of whitespace."""
    text, _ = trial.vocabulary.added_texts.get(token_id, ("", False))
    return token_id in trial.template.control_ids or bool(text.strip())


def stops_in(trial: Trial, stretch: Between | None) -> bool:
    """Whether a server stops here. Most match stop strings after dropping the control tokens."""
    tokens = stretch.tokens if stretch else []
    if any(token.id in trial.template.stop_ids for token in tokens):
        return True
    decoded = "".join(token.text for token in tokens if not is_dropped(trial, token.id))
    return any(string in decoded for string in trial.template.stop_strings)


def is_dropped(trial: Trial, token_id: int) -> bool:
    return trial.vocabulary.added_texts.get(token_id, ("", False))[1]


def terminator(trial: Trial, reply: Reply) -> Token | None:
    """The control token that a model should stop at: the last one that ends the reply, last or not."""
    ending = reply.ending.controls
    gap = reply.gap.controls if reply.gap else []
    shared = [own for own, other in zip(ending, gap, strict=False) if own.id == other.id]
    following = shared if reply.kind.startswith("reply") and not _opens_turn(trial, shared) else ending
    chosen = (
        shared[:1] if _opens_turn(trial, shared) and reply.kind.startswith("reply") else following or ending
    )
    return chosen[-1] if chosen else None


def _opens_turn(trial: Trial, tokens: list[Token]) -> bool:
    return len(tokens) > 1 and tokens[-1].id in openers(trial)


def openers(trial: Trial) -> set[int]:
    """The control tokens that stand before the first question, after any default system prompt's end."""
    outcome = trial.outcome("single turn")
    spans = [placed.spans[0] for placed in trial.placed(outcome) if placed.spans] if outcome else []
    return (
        {token.id for token in Between(outcome, (0, spans[0][0])).controls[-1:]}
        if outcome and spans
        else set()
    )


def with_id(trial: Trial, token_id: int) -> Fix:
    text = trial.vocabulary.text(token_id)
    strings = [string for string in trial.template.stop_strings if string != text]
    changes = {"stop_ids": [*trial.template.stop_ids, token_id], "stop_strings": strings}
    return Fix(label=f"Add stop ID {token_id}", changes=changes)


def without_id(trial: Trial, token_id: int) -> Fix:
    kept = [each for each in trial.template.stop_ids if each != token_id]
    return Fix(label=f"Remove stop ID {token_id}", changes={"stop_ids": kept})


def without_string(trial: Trial, string: str) -> Fix:
    kept = [each for each in trial.template.stop_strings if each != string]
    return Fix(label="Remove the stop string", changes={"stop_strings": kept})
