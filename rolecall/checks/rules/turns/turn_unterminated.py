r"""A system, user or tool turn runs straight into the next turn's header.

In a format where one token opens every turn and replies have a terminator, the other turns have one
too. Without it, the model gets a shape that it was not trained on.

Bad:
    {{- text(m.content) }}

Good:
    {{- text(m.content) + '<|im_end|>' }}
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from rolecall.checks import markers, turns
from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    header = turns.header(trial)
    for outcome in trial.rendered if header else ():
        openers = [token for token in outcome.tokens if token.control and token.id == header[0]]
        for first, second in pairwise(openers):
            turn = Passage(outcome, (first.end, second.start))
            is_reply = any(
                origin.role == "assistant" for origin in outcome.rendered.origins_between(*turn.span)
            )
            if not is_reply and all(token.id in header or _is_tag(token.text) for token in turn.controls):
                role = next(iter(re.findall(r"\w+", turn.text)), "empty")
                yield Found(
                    trial.severity(outcome),
                    role,
                    f"Nothing ends the {role} turn before the next {quoted(second.text)}.",
                    "End it with the token that ends the other turns.",
                    Passage.of(outcome, second),
                    cause=markers.cause_in(trial, turn)
                    or ("unterminated", outcome.line_at((second.start,) * 2)),
                    is_effect=True,
                )


def _is_tag(text: str) -> bool:
    """`</tool_response>` ends a result, and not its turn."""
    return re.fullmatch(r"</?(?:think|tool\w*)>", text) is not None
