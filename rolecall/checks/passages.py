"""A part of a prompt, which is what rules look at and what findings point to."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rolecall.checks.probing import Outcome, Span
from rolecall.origin import Origin
from rolecall.tokens.encoding import Token


class Passage(NamedTuple):
    outcome: Outcome
    span: Span

    @classmethod
    def of(cls, outcome: Outcome, *tokens: Token) -> Passage:
        return cls(outcome, (tokens[0].start, tokens[-1].end))

    @property
    def text(self) -> str:
        return self.outcome.text[slice(*self.span)]

    @property
    def tokens(self) -> list[Token]:
        return self.outcome.tokens_in(self.span)

    @property
    def controls(self) -> list[Token]:
        return [token for token in self.tokens if token.control]

    @property
    def origin(self) -> Origin:
        return self.outcome.rendered.origin_between(*self.span)

    @property
    def line(self) -> int | None:
        return self.outcome.line_at(self.span)

    def after(self, characters: int) -> Passage:
        return Passage(self.outcome, (self.span[0] + characters, self.span[1]))

    def widened(self, before: int, after: int) -> Passage:
        return Passage(self.outcome, (max(self.span[0] - before, 0), self.span[1] + after))


def matches(pattern: str | re.Pattern[str], outcomes: Iterable[Outcome]) -> Iterator[Passage]:
    for outcome in outcomes:
        yield from (Passage(outcome, match.span()) for match in re.finditer(pattern, outcome.text))
