"""A message reaches the model cut short or rewritten.

The model answers something that was not said. Adding a `|safe` string to a message escapes it as HTML,
which is easy to miss. Changed whitespace is a warning, and trimming is fine for all but an argument,
which may be code.

Bad:
    {{- text(m.content) + '<|im_end|>' | safe }}

Good:
    {{- text(m.content) + '<|im_end|>' }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Passage, Trial, quoted
from rolecall.placement import Piece


def check(trial: Trial) -> Iterator[Found]:
    for outcome, (piece, state, spans, trace) in trial.each_placed(trial.rendered):
        at = Passage(outcome, trace) if trace else None
        is_trimmed = state == "trimmed" and piece.kind == "argument" and not outcome.probe.case
        if at is None or (spans and not is_trimmed and not _is_html(piece, at.text)):
            continue
        # A template may well defuse the control tokens that it finds in a message.
        is_defused = any(marker in piece.text for marker in trial.markers)
        is_whitespace = "".join(piece.text.split()) in "".join(outcome.text.split())
        given = piece.given if is_trimmed else piece.text
        yield Found(
            "info" if is_defused else "warning" if is_whitespace else trial.severity(outcome),
            piece.kind,
            f"The {piece.kind} {quoted(given)} becomes {quoted(at.text)}.",
            "Write the text as it was given.",
            at,
            cause=("altered", at.line),
        )


def _is_html(piece: Piece, written: str) -> bool:
    """Nothing is lost, but a message is no markup, and the model reads the entities as they stand."""
    return piece.form == "text" and written.count("&") > piece.text.count("&")
