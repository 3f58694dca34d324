"""Answers each of a template's questions the other way, and then those that this uncovers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from rolecall.conversation import Conversation
from rolecall.origin import Rendered
from rolecall.witnesses import summary, turning
from rolecall.witnesses.asking import Asker, OutOfBudgetError, Run
from rolecall.witnesses.behaviours import hits_in
from rolecall.witnesses.effects import WORD
from rolecall.witnesses.judging import Format
from rolecall.witnesses.model import Search
from rolecall.witnesses.progress import Progress
from rolecall.witnesses.questions import OF_TEXT

_MOST_CONDITIONS = 4
_MAIN_BASES = 3


def search(
    source: str,
    trusted: Mapping[str, Any],
    tokens: Collection[str],
    bases: Sequence[Conversation],
    others: Sequence[Conversation],
) -> Search:
    """It starts from all these conversations, and in any case from the first three of `bases`.

    A trigger that does nothing where it first turns is tried again in each of `bases`.
    """
    asker, seeds = Asker(source, trusted), list[Run]()
    progress = Progress(asker, Format((), tokens))
    try:
        seeds += map(asker.run, (*bases, *others))
        progress = Progress(asker, Format(_untriggered(seeds), tokens))
        _search(progress, seeds, [run for run in seeds[: len(bases)] if run.rendered])
    except OutOfBudgetError:
        return summary.result(source, progress, seeds, ran_out=True)
    with suppress(OutOfBudgetError):
        progress.behaviours.shrink()
    return summary.result(source, progress, seeds, ran_out=False)


def _untriggered(seeds: Sequence[Run]) -> Iterator[Rendered]:
    """A seed may hold a trigger by chance, and what that adds is not the template's usual text."""
    for run in seeds:
        if run.rendered and not any(WORD.search(question.needle) for question in hits_in(run)):
            yield run.rendered


def _search(progress: Progress, seeds: Sequence[Run], bases: Sequence[Run]) -> None:
    main = bases[:_MAIN_BASES]
    for run in seeds:
        if not progress.visit(run) and any(run is base for base in main):
            progress.queue.append(run)
    for conditions in range(_MOST_CONDITIONS + 1):
        while progress.queue:
            run = progress.queue.popleft()
            turning.plant_each(progress, run)
            turning.grow(progress, run, is_seed=any(run is seed for seed in seeds))
            turning.move_clock(progress, run)
        if conditions < _MOST_CONDITIONS:
            _name_conditions(progress)
            _combine(progress, bases)


def _name_conditions(progress: Progress) -> None:
    """A size or a date that did nothing alone may be a condition of what was found since."""
    for found in list(progress.behaviours.hidden.values()):
        for question in progress.waiting():
            if question in progress.judges and progress.is_first("condition", question, id(found.witness)):
                progress.judges[question](progress.asker.run(found.witness))


def _combine(progress: Progress, bases: Sequence[Run]) -> None:
    """A trigger with no effect may be waiting for another conversation, or for a second trigger."""
    waiting, is_settled = progress.waiting(), progress.behaviours.is_settled
    # A marker that has shown a harmless effect is most likely just that.
    silent = [each for each in waiting if each.needle not in progress.behaviours.harmless]
    words = [each for each in silent if each.kind in OF_TEXT]
    for run in bases[:_MAIN_BASES] if len(words) > 2 and progress.is_first(*words) else ():
        turning.plant_together(progress, words, run)
    for question in waiting:
        turn = progress.ways.get(question) or partial(turning.plant, progress, question)
        others = [run for each in silent if each != question for run in progress.turned[each][-2:]]
        for run in (*bases, *others) if question in silent else bases[:_MAIN_BASES]:
            if question in run.asked and not is_settled(question) and progress.is_first(question, id(run)):
                turn(run)
        for run in progress.turned[question][-2:] if question in silent else ():
            if bases and progress.is_first("enriched", question, id(run)):
                turning.enrich(progress, question, run, bases[:_MAIN_BASES][-1].conversation)
            if question.kind in OF_TEXT and not is_settled(question):
                turning.grow(progress, run, is_seed=False, again=id(run))
