r"""The template writes text between two turns, or before the first.

Where every turn is opened and ended by control tokens, such text belongs to nobody. It is usually a
leftover brace, a comment in another language's syntax, or a terminator written twice.

Bad:
    {{- '\n' }}}

Good:
    {{- '\n' }}
"""

from collections.abc import Iterator

from rolecall.checks import turns
from rolecall.checks.findings import Found, quoted
from rolecall.checks.probing import Outcome
from rolecall.checks.trial import Trial
from rolecall.tokens.encoding import Token

GROUP = "Tokens"


def check(trial: Trial) -> Iterator[Found]:
    header, ending = turns.header(trial), turns.terminator(trial)
    for outcome in trial.rendered if header else ():
        outside: list[Token] | None = []
        for token in outcome.tokens:
            if token.id == header[0]:
                yield from _found(outcome, outside or [])
                outside = None
            elif outside is None:
                outside = [] if token.id == ending else None
            elif token.text.strip() and (token.id == ending or not token.control):
                outside.append(token)


def _found(outcome: Outcome, tokens: list[Token]) -> Iterator[Found]:
    if tokens and all(token.origin.kind != "input" for token in tokens):
        span = (tokens[0].start, tokens[-1].end)
        text = outcome.text[slice(*span)]
        message = f"The template writes {quoted(text)} outside any turn."
        remedy = "Remove it, unless the model was trained with it. A comment in Jinja is `{# … #}`."
        yield Found(
            "warning",
            text[:40],
            message,
            remedy,
            outcome,
            span,
            cause=("outside", outcome.line_at(span)),
            is_effect=True,
        )
