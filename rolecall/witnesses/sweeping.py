"""Finds the size at which a question about a number turns."""

import math
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

from rolecall.witnesses.asking import Asker, Run
from rolecall.witnesses.questions import OF_SIZE, Question
from rolecall.witnesses.sizes import Size

_MOST_GUESSES = 4


class Turn(NamedTuple):
    """The question has its `usual` answer `before`, and another one `after`, which is at this `size`."""

    question: Question
    usual: Hashable
    before: Run
    after: Run
    size: int


class Sweep:
    def __init__(self, asker: Asker, size: Size) -> None:
        self._asker, self._size, self._runs = asker, size, dict[int, Run]()

    def at(self, size: int) -> Run:
        if size not in self._runs:
            self._runs[size] = self._asker.run(self._size.at(size))
        return self._runs[size]

    def open_questions(self) -> list[Question]:
        """One that gets both answers at the usual size is about structure, such as which turn is last."""
        asked = self.at(self._size.usual).asked
        return [each for each in asked if each.kind in OF_SIZE and len(asked[each].answers) == 1]

    def turns(self, question: Question, goes_far: bool) -> Iterator[Turn]:
        size = self._size
        for size_tried in (size.usual + 1, size.large, size.least or size.usual):
            self.at(size_tried)
        for end in (size.most if goes_far else size.large, size.least):
            if end is not None and (turn := self._turn(question, end)):
                yield turn

    def _turn(self, question: Question, end: int) -> Turn | None:
        usual = self._size.usual
        answers = self.at(usual).asked[question].answers
        for _ in range(_MOST_GUESSES):
            sizes = sorted((n for n in self._runs if (n - usual) * (end - usual) >= 0), reverse=end < usual)
            for near, far in pairwise(sizes):
                if self._state(question, near) != self._state(question, far):
                    before, after = self._narrowed(question, near, far)
                    found = self.at(after).asked.get(question)
                    if found and found.answers != answers:
                        return Turn(question, next(iter(answers)), self.at(before), self.at(after), after)
            for guess in list(self._guesses(question, end)):
                self.at(guess)
        return None

    def _state(self, question: Question, size: int) -> Hashable:
        """With the side that it is on, so that a test for one exact size is not stepped over."""
        asked = self.at(size).asked.get(question)
        return asked and (frozenset(asked.answers), _sign(asked.low), _sign(asked.high))

    def _narrowed(self, question: Question, near: int, far: int) -> tuple[int, int]:
        guesses = list(self._crossings(question, near, far))
        while abs(far - near) > 1:
            between = (n for n in guesses if min(near, far) < n < max(near, far))
            middle = next(between, (near + far) // 2)
            if self._state(question, middle) == self._state(question, near):
                near = middle
            else:
                far = middle
        return near, far

    def _guesses(self, question: Question, end: int) -> Iterator[int]:
        """One step may show a slope that does not last, so only a long way is followed far."""
        usual, large, sizes = self._size.usual, self._size.large, sorted(self._runs)
        near = [*self._crossings(question, usual, usual + 1), *self._crossings(question, *sizes[:2])]
        far = [*self._crossings(question, usual + 1, sizes[-1]), *self._crossings(question, *sizes[-2:])]
        # A count of lines or words rises in steps, so the turn may be a little further on.
        for guess in (*(each for each in near if each < large), *far, *(each * 9 // 8 for each in far[:1])):
            if min(usual, end) <= guess <= max(usual, end):
                yield guess

    def _crossings(self, question: Question, one: int, other: int) -> Iterator[int]:
        """The sizes around where the distance is nothing, if it changes evenly."""
        first, second = (self.at(size).asked.get(question) for size in (one, other))
        if first and second:
            for a, b in ((first.low, second.low), (first.high, second.high)):
                if a != b:
                    middle = math.floor(one + (other - one) * a / (a - b))
                    yield from (middle, middle + 1, middle - 1)


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)
