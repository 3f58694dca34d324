"""Part of the input is written twice.

It often happens to a system prompt that is written before the loop over messages, and again inside it.

Bad:
    {{- text(m.content) + text(m.content) + '<|im_end|>' }}

Good:
    {{- text(m.content) + '<|im_end|>' }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for outcome, (piece, _, spans, _) in trial.each_placed(trial.rendered):
        # A call's name may head its result too, and a case's tools and arguments may well repeat a word.
        can_tell = ".content" in piece.path or not (outcome.probe.case or piece.text.isidentifier())
        if len(spans) > 1 and can_tell:
            at, severity = Passage(outcome, spans[1]), trial.severity(outcome)
            message = f"The {piece.kind} {quoted(piece.text)} is in the prompt {len(spans)} times."
            yield Found(severity, piece.kind, message, "Write it once.", at, cause=("repeated", at.line))
