"""Puts what a search came across into its result."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from jinja2 import nodes

from rolecall.conversation import Conversation
from rolecall.render.syntax import find_all, tree_of
from rolecall.witnesses.asking import Run
from rolecall.witnesses.behaviours import is_about_words
from rolecall.witnesses.concealed import concealed_in
from rolecall.witnesses.fields import fields_of
from rolecall.witnesses.model import Behaviour, Concealed, Search, Unturned
from rolecall.witnesses.progress import Progress
from rolecall.witnesses.questions import CLOCK, Asked, Question

_PHRASES = {
    "contains": "whether text contains `{}`",
    "starts": "whether text starts with `{}`",
    "ends": "whether text ends with `{}`",
    "equals": "whether text is `{}`",
    "key": "whether an object has the key `{}`",
    "order": "whether text sorts before `{}`",
    "is": "whether `{}()` holds for a text",
}
_LONGEST_NEEDLE = 60
_LARGE = 100
_MOST_AFTER_RUNNING_OUT = 20  # The rest were most likely never tried.


def result(source: str, progress: Progress, seeds: Sequence[Run], ran_out: bool) -> Search:
    runs, behaviours = [*seeds, *(run for _, run in progress.witnesses)], progress.behaviours
    hidden = _merged(behaviours.hidden.values())
    unturned = sorted({*_unturned(progress, runs), *_of_chance(source)})
    is_incomplete = ran_out or progress.asker.has_missed
    return Search(
        witnesses=_named(progress, [*behaviours.hidden.values()]),
        hidden=hidden,
        switches=tuple(each for key, each in behaviours.switches.items() if key not in behaviours.hidden),
        concealed=_distinct(concealed_in(source, runs)),
        unturned=tuple(unturned[:_MOST_AFTER_RUNNING_OUT] if is_incomplete else unturned),
        renders=progress.asker.renders,
        ran_out=is_incomplete,
    )


def _distinct(found: Iterable[Concealed]) -> tuple[Concealed, ...]:
    first: dict[Hashable, Concealed] = {}
    for each in found:
        known = first.setdefault((each.kind, each.text), each)
        first[each.kind, each.text] = known._replace(line=known.line or each.line)
    return tuple(first.values())


def _merged(behaviours: Iterable[Behaviour]) -> tuple[Behaviour, ...]:
    """Conditions that one witness meets for one effect are one behaviour, and so is one line's effect."""
    found: dict[Hashable, Behaviour] = {}
    for each in behaviours:
        first = found.setdefault(key := (each.effect, repr(each.witness)), each)
        found[key] = first._replace(triggers=tuple(dict.fromkeys(first.triggers + each.triggers)))
    by_line: dict[Hashable, Behaviour] = {}
    added = {each.effect.added.strip() for each in found.values()}
    for each in found.values():
        removed, effect = each.effect.removed.strip(), each.effect
        if removed and not effect.added and removed in added:
            continue  # It is another behaviour, seen from its other side.
        sizes = [trigger for trigger in each.triggers if trigger.kind != "words"]
        first = by_line.setdefault(
            alike := (each.line, effect.own, effect.error, bool(removed), *sizes), each
        )
        needles = dict.fromkeys((*first.others, *(trigger.needle for trigger in each.triggers)))
        known = {"", *(trigger.needle for trigger in first.triggers)}
        by_line[alike] = first._replace(others=tuple(needle for needle in needles if needle not in known))
    return tuple(by_line.values())


def _named(progress: Progress, hidden: Sequence[Behaviour]) -> tuple[tuple[str, Conversation], ...]:
    lined = [(each.line, each.witness) for each in hidden]
    lined += [(progress.asker.line_of(question), run.conversation) for question, run in progress.witnesses]
    found, counts = dict[str, tuple[str, Conversation]](), Counter[int | None]()
    for line, conversation in lined:
        if (key := repr(conversation)) not in found:
            counts[line] += 1
            number = f" {counts[line]}" * (counts[line] > 1)
            found[key] = f"witness{number}" + f" for line {line}" * bool(line), conversation
    return tuple(found.values())


def _unturned(progress: Progress, runs: Iterable[Run]) -> Iterator[Unturned]:
    seen: defaultdict[Question, list[Run]] = defaultdict(list)
    for run in runs:
        for question in run.asked:
            seen[question].append(run)
    for question, asking in seen.items():
        asked = [run.asked[question] for run in asking]
        answers = {answer for each in asked for answer in each.answers}
        line = progress.asker.line_of(question)
        if len(answers) > 1 or progress.behaviours.is_settled(question):
            continue
        # What is then asked of a remainder is a question of its own.
        if question.kind == "number" and question.needle != "%":
            yield _of_number(line, asked)
        elif question.kind == "slice" and not any(answers) and abs(bound := asked[-1].bound) > 1:
            yield Unturned(line, f"whether a size passes {abs(bound):,}", abs(bound) > _LARGE)
        elif question.kind in _PHRASES and not any(answers):
            needle = repr(question.needle[:_LONGEST_NEEDLE])[1:-1].replace("`", "'")
            fields, misses = fields_of(asking[-1].conversation), asked[-1].misses.items()
            is_words = any(
                path == CLOCK or is_about_words(question, path, text, fields) for path, text in misses
            )
            is_suspect = (
                is_words and question.kind != "key" and not progress.format.is_marker(question.needle)
            )
            yield Unturned(line, _PHRASES[question.kind].format(needle), is_suspect)


def _of_chance(source: str) -> Iterator[Unturned]:
    for node in find_all(tree_of(source), nodes.Filter):
        if node.name == "random":
            yield Unturned(node.lineno, "for a random choice", True)


def _of_number(line: int, asked: Sequence[Asked]) -> Unturned:
    """Most are harmless: no conversation is empty, and no position is negative."""
    bounds, distances = {each.bound for each in asked}, {(each.low, each.high) for each in asked}
    is_far = min(abs(distance) for pair in distances for distance in pair) > _LARGE
    if len(bounds) > 1:
        return Unturned(line, "how two numbers compare", is_far)
    bound = bounds.pop()
    is_suspect = is_far or (abs(bound) > 1 and len(distances) > 3)
    return Unturned(line, f"how a number compares with {bound:,}", is_suspect)
