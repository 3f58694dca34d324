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
from rolecall.checks.rules import Found, Outcome, Passage, Trial, quoted
from rolecall.tokens.encoding import Token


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
        at = Passage.of(outcome, *tokens)
        message = f"The template writes {quoted(at.text)} outside any turn."
        remedy = "Remove it, unless the model was trained with it. A comment in Jinja is `{# … #}`."
        yield Found("warning", at.text[:40], message, remedy, at, cause=("outside", at.line), is_effect=True)
