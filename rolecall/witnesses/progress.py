"""What a search has seen and tried so far."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from rolecall.witnesses.asking import TOO_SLOW, Asker, Run
from rolecall.witnesses.behaviours import Behaviours, hits_in
from rolecall.witnesses.judging import Format
from rolecall.witnesses.questions import Question

_MOST_ATTEMPTS = 2


class Progress:
    """`queue` holds the runs that are yet to be searched from.

    `turned` has the runs in which a question about words, size or the date turned. For sizes and dates,
    `ways` has how to turn it again in another run, and `judges` how to find its effect in one.
    """

    def __init__(self, asker: Asker, format_: Format) -> None:
        self.asker, self.format, self.behaviours = asker, format_, Behaviours(asker, format_)
        self.queue: deque[Run] = deque()
        self.witnesses: list[tuple[Question, Run]] = []
        self.turned: defaultdict[Question, list[Run]] = defaultdict(list)
        self.ways: dict[Question, Callable[[Run], None]] = {}
        self.judges: dict[Question, Callable[[Run], None]] = {}
        self.answers: set[Hashable] = set()
        self._tried: set[Hashable] = set()

    def is_first(self, *attempt: Hashable) -> bool:
        is_first = attempt not in self._tried
        self._tried.add(attempt)
        return is_first

    def may_try(self, question: Question, kind: Hashable) -> bool:
        """A few times until it has `succeeded`, and never again where that makes the template hang."""
        known = self.behaviours.hidden.get(question.needle)
        hangs = known and known.effect.error == TOO_SLOW
        return not hangs and any(self.is_first(question, kind, attempt) for attempt in range(_MOST_ATTEMPTS))

    def succeeded(self, question: Question, kind: Hashable) -> None:
        self._tried.update((question, kind, attempt) for attempt in range(_MOST_ATTEMPTS))

    def visit(self, run: Run, turned: Question | None = None) -> bool:
        """True if it gets a new answer anywhere. Such a run is searched from in turn."""
        answers = {(question, answer) for question, each in run.asked.items() for answer in each.answers}
        is_new = not answers <= self.answers
        self.answers |= answers
        if is_new:
            self.queue.append(run)
        if turned and is_new:
            self.witnesses.append((turned, run))
        for question, fields in hits_in(run).items():
            if is_new or question == turned or not self.format.is_marker(question.needle):
                self.behaviours.of_words(run, question, next(iter(fields.values())))
            if not self.format.has(question.needle):
                self.keep(question, run, is_new)
        return is_new

    def keep(self, question: Question, run: Run, is_new: bool) -> None:
        if is_new or question not in self.turned:
            self.turned[question].append(run)

    def waiting(self) -> list[Question]:
        """Those that have turned, and have not been seen to hide anything."""
        return [each for each in self.turned if not self.behaviours.is_settled(each)]
