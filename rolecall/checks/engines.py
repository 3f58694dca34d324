"""What another Jinja engine makes of the conversations that transformers' renders."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from rolecall.checks.passages import Passage
from rolecall.checks.probing import Outcome
from rolecall.errors import LimitError
from rolecall.io.prefixes import shared_length
from rolecall.render import isolation, minijinja
from rolecall.render.minijinja import Result
from rolecall.template import Template

_SHOWN = 16


def results(
    template: Template, rendered: Iterable[Outcome], trims_blocks: bool
) -> Iterator[tuple[Outcome, Result]]:
    whole = [outcome for outcome in rendered if not outcome.probe.conversation.continue_final_message]
    for name, group in groupby(sorted(whole, key=_source_name), _source_name):
        outcomes = list(group)
        # Carriage returns have a rule of their own.
        source = template.sources[name].replace("\r\n", "\n").replace("\r", "\n")
        given = (source, [outcome.probe.conversation for outcome in outcomes], template.own_variables)
        try:
            yield from zip(outcomes, isolation.run(minijinja.render_all, *given, trims_blocks), strict=True)
        except LimitError as error:
            yield outcomes[0], Result(None, error.message)


def first_difference(outcome: Outcome, other: str) -> tuple[Passage, str]:
    """A short passage around where another text parts from the prompt, and what that text has there."""
    same = shared_length(outcome.text, other)
    tokens = outcome.tokens_in((max(same - 1, 0), same + 1))
    start, end = (tokens[0].start, tokens[-1].end) if tokens else (same, same)
    # The other text is quoted up to where the prompt's next token turns up in it.
    rest = outcome.text[same:end]
    at = other.find(rest, same, same + _SHOWN + len(rest)) if rest else -1
    return Passage(outcome, (start, end)), other[start : at + len(rest) if at >= 0 else same + _SHOWN]


def _source_name(outcome: Outcome) -> str:
    return outcome.source or ""
