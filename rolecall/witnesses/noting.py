"""Notes what an operation asks, given its real operands."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any

from rolecall.render.inputs import step
from rolecall.render.spans import spans_of
from rolecall.witnesses.questions import (
    ANYWHERE,
    CLOCK,
    NOTHING_FORCED,
    OF_TEXT,
    Asked,
    Forced,
    Kind,
    Question,
)

LISTS = (list, tuple)
NUMBERS = (int, float)
_NEVER = "\ud800"  # No input can hold it.
_MOST_NUMBERS = 64
_MOST_ENTRIES = 100
_HUGE = 10**18
_MIXED = 3  # The rank of text that is partly input.
_FINDS: dict[Kind, Any] = {
    "contains": str.__contains__,
    "starts": str.startswith,
    "ends": str.endswith,
    "equals": str.__eq__,
}


class Notes:
    """The questions of one render."""

    def __init__(self, forced: Forced = NOTHING_FORCED) -> None:
        self.asked: defaultdict[Question, Asked] = defaultdict(Asked)
        self.formats: set[str] = set()  # in which it read the clock
        self.refused: list[str] = []  # attributes that the sandbox kept from it
        self.is_partial = False
        self._forced, self._masked = forced, dict[int, object]()

    def answer(self, question: Question, answer: Hashable) -> Any:
        """The answer that the template is to get."""
        self.asked[question].answers.add(answer)
        return self._forced.answer if question == self._forced.question else answer

    def number(self, question: Question, answer: Hashable, distance: float, bound: float) -> Any:
        asked, distance = self.asked[question], finite(distance)
        asked.low, asked.high, asked.bound = (
            min(asked.low, distance),
            max(asked.high, distance),
            finite(bound),
        )
        return self.answer(question, answer)

    def found(self, question: Question, paths: Iterable[str], text: str, is_hit: bool) -> None:
        asked = self.asked[question]
        asked.answers.add(is_hit)
        for path in paths:
            (asked.hits if is_hit else asked.misses)[path] = text

    def texts(self, site: int, kind: Kind, subject: str, needle: str) -> bool:
        """False if neither asks about the other, as when two fields are compared, or two constants."""
        ours, theirs = paths_of(subject), paths_of(needle)
        ranks = _rank(ours, subject), _rank(theirs, needle)
        lead = ranks[0] - ranks[1]
        if kind != "equals" and min(ranks) >= _MIXED:
            lead = int(set(ours).isdisjoint(theirs) or lead > 0)  # One field is searched for another.
        if not lead:
            return False
        is_hit = _FINDS[kind](subject, needle)
        if lead < 0:  # The input is looked up in the template's text.
            kind, subject, needle, ours, is_hit = "equals", needle, subject, theirs, is_hit and bool(needle)
        if needle:
            self._looked_for(site, kind, needle, ours, subject, is_hit)
        return bool(needle)

    def _looked_for(self, site: int, kind: Kind, needle: str, paths: list[str], text: str, hit: bool) -> None:
        self.found(Question(site, kind, str.__str__(needle)), paths, text, hit)
        if site in self._forced.sites and needle == self._forced.question.needle:
            self._masked[id(needle)] = needle

    def equality(self, site: int, left: Any, right: Any) -> bool:
        if isinstance(left, str) and isinstance(right, str):
            return self.texts(site, "equals", left, right)
        if isinstance(left, LISTS) and isinstance(right, LISTS):
            for pair in zip(left, right, strict=False):
                self.equality(site, *pair)
        return False

    def membership(self, site: int, item: Any, holder: Any) -> None:
        if isinstance(holder, str):
            if isinstance(item, str):
                self.texts(site, "contains", holder, item)
        elif type(item) in NUMBERS:
            for each in islice(holder, _MOST_NUMBERS):
                if type(each) in NUMBERS:
                    self.number(
                        Question(site, "number", str(finite(each))),
                        item == each,
                        finite(item) - finite(each),
                        each,
                    )
        elif isinstance(holder, dict) and isinstance(item, str) and (path := _path_of(holder)):
            if _rank(paths_of(item), item) < _MIXED:
                self._looked_for(site, "key", item, [path], "", item in holder)
        else:
            # Only a table of the template's own is cut, since a long list of input asks one question.
            is_table = isinstance(item, str) and bool(paths_of(item)) and len(holder) > _MOST_ENTRIES
            self.is_partial |= is_table
            for each in islice(holder, _MOST_ENTRIES) if is_table else holder:
                self.equality(site, each, item)

    def masked(self, site: int, value: Any) -> Any:
        """The value, in which a needle that must not be found is one that cannot be."""
        question, sites, answer = self._forced
        if site not in sites or answer or question.kind not in (*OF_TEXT, "number"):
            return value
        if id(value) in self._masked:
            return _NEVER
        if type(value) is list or type(value) is tuple:
            return type(value)(self.masked(site, each) for each in value)
        if isinstance(value, dict) and not _path_of(value):
            return {key: each for key, each in value.items() if str(key) != question.needle}
        return value

    def order(self, site: int, left: str, right: str, answer: bool) -> Any:
        """For two texts that are compared by the alphabet."""
        (_, bound), (_, text) = sorted((_rank(paths_of(each), each), each) for each in (left, right))
        if not paths_of(text) or paths_of(bound) not in ([], [ANYWHERE]):
            return self.answer(Question(site, "branch"), answer)
        self.found(question := Question(site, "order", str.__str__(bound)), paths_of(text), text, answer)
        return self.answer(question, answer)

    def forced_number(self, site: int, answer: bool) -> Any:
        """For a look-up among several numbers, each of which is a question of its own."""
        question, sites, forced = self._forced
        return forced if site in sites and question.kind == "number" else answer


def finite(number: float) -> float:
    """Within what can be subtracted and printed. A template may make NaN, or a number of 1,000 digits."""
    return number if abs(number) < _HUGE else _HUGE if number > 0 else -_HUGE


def paths_of(text: str) -> list[str]:
    """The input that a text was made from. It is empty if the template wrote all of it."""
    if len(spans := spans_of(text)) == 1:
        kind, _, path, _ = spans[0][1]
        return [] if kind == "template" else [path or ANYWHERE]
    origins = [origin for _, origin in spans if origin.kind != "template"]
    return [origin.path for origin in origins if origin.path] or [ANYWHERE] * bool(origins)


def _rank(paths: list[str], text: str) -> int:
    """Of two texts, the one that is more plainly input is what is asked about."""
    if not paths:
        return 0
    if paths[0] in (ANYWHERE, CLOCK) and paths[0] == paths[-1]:
        return 1 + (paths[0] == CLOCK)
    return _MIXED + (len(paths) == len(spans_of(text)))


def _path_of(holder: dict[Any, Any]) -> str:
    """Empty unless it is part of the input. A key has the path of its value."""
    for key in islice(holder, 2):  # The first may be an alias, which has the path of another field.
        paths = paths_of(key) if isinstance(key, str) else []
        if paths and paths[0].endswith(step(key)):
            return paths[0].removesuffix(step(key))
    return ""
