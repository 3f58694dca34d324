"""Answers a run's questions the other way: by planting text, by growing, and by moving the clock."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial

from rolecall.witnesses import dates
from rolecall.witnesses.asking import Run
from rolecall.witnesses.behaviours import hits_in, is_about_words
from rolecall.witnesses.fields import fields_of, kind_of
from rolecall.witnesses.model import Trigger
from rolecall.witnesses.planting import planted
from rolecall.witnesses.progress import Progress
from rolecall.witnesses.questions import CLOCK, OF_SIZE, OF_TEXT, Question
from rolecall.witnesses.sizes import Size, repeats_of, sizes_of
from rolecall.witnesses.sweeping import Sweep


def plant_each(progress: Progress, run: Run) -> None:
    """Words are planted once in each kind of field, and structure until it has turned anywhere."""
    fields = fields_of(run.conversation)
    for question, asked in run.asked.items():
        seen = asked.misses or (asked.hits if question.kind == "is" else {})
        for path, text in reversed(seen.items()):
            is_open = (question, True) not in progress.answers or is_about_words(question, path, text, fields)
            if is_open and path != CLOCK and progress.is_first(question, kind_of(path, fields.get(path))):
                plant(progress, question, run, {path: text})


def plant(progress: Progress, question: Question, run: Run, seen: Mapping[str, str] | None = None) -> None:
    """At the paths of `seen`, or else wherever the question was asked."""
    before = run.asked[question]
    for conversation in planted(run.conversation, question, before.misses if seen is None else seen):
        tried = progress.asker.run(conversation)
        after = tried.asked.get(question)
        if after and (len(after.hits) > len(before.hits) or after.answers - before.answers):
            if not progress.visit(tried, question) and progress.is_first("witness", question, *(seen or ())):
                progress.witnesses.append((question, tried))
            if question.kind == "is" and len(before.answers) == 1:
                trigger = Trigger("words", "text that gets another answer from {}", f"{question.needle}()")
                progress.behaviours.of_answer(tried, question, next(iter(before.answers)), trigger)
            return


def grow(progress: Progress, run: Run, is_seed: bool, again: Hashable = None) -> None:
    """Each question is tried along each size once, and once more for each value of `again`."""
    questions = [each for each in run.asked if each.kind in OF_SIZE]
    for size in _sizes(progress, run, is_seed) if questions and run.rendered else ():
        if fresh := {each for each in questions if progress.is_first(each, size.key, again)}:
            _sweep(progress, size, fresh)


def _sizes(progress: Progress, run: Run, is_seed: bool) -> Iterator[Size]:
    yield from sizes_of(run.conversation, is_seed)
    for question, fields in hits_in(run).items():
        field = next(iter(fields.values()))
        if field and field.is_prose and not progress.format.has(question.needle):
            yield repeats_of(run.conversation, field, question.needle)


def _sweep(progress: Progress, size: Size, wanted: Collection[Question]) -> None:
    sweep = Sweep(progress.asker, size)
    for question in sweep.open_questions():
        is_open = question in wanted and not progress.behaviours.is_settled(question)
        for turn in sweep.turns(question) if is_open else ():
            is_new = progress.visit(turn.after)
            if progress.is_first("edge", question, size.key) or is_new:
                progress.witnesses += [(question, turn.before), (question, turn.after)]
            progress.behaviours.of_size(turn, Trigger("size", size.described(turn.size), size.needle))
            if question.kind == "number" or turn.size > size.usual:
                progress.ways.setdefault(question, partial(_grow_again, progress, question, size.name))
                progress.keep(question, turn.after, is_new)


def _grow_again(progress: Progress, question: Question, name: str, run: Run) -> None:
    for size in _sizes(progress, run, is_seed=False):
        if size.name == name:
            _sweep(progress, size, {question})


def move_clock(progress: Progress, run: Run) -> None:
    now = run.conversation.now
    if not (run.notes.formats and now and sum(progress.is_first(CLOCK, each) for each in (None, *run.asked))):
        return
    far = [progress.asker.run(run.conversation.changed(now=date)) for date in dates.FAR]
    bounds = {
        question: question.needle if question.kind in OF_TEXT else f"{asked.bound:.0f}"
        for question, asked in run.asked.items()
        if CLOCK in (*asked.hits, *asked.misses)
        or any(each.state(question) != run.state(question) for each in far)
        if progress.is_first("dates", question)
    }
    if bounds:
        moments = [*dates.dates_for(now, run.notes.formats, bounds.values()), *dates.FAR]
        _try_dates(progress, list(bounds), moments, run)
    for other in far:  # A date may have an effect with no question that we know.
        progress.behaviours.of_date(run, other, None)


def _try_dates(progress: Progress, questions: list[Question], moments: Iterable[datetime], run: Run) -> None:
    for moment in moments:
        if not (questions := [each for each in questions if not progress.behaviours.is_settled(each)]):
            return
        tried = progress.asker.run(run.conversation.changed(now=moment))
        for question in questions:
            if question in tried.asked and tried.asked[question].answers - run.asked[question].answers:
                progress.keep(question, tried, progress.visit(tried, question))
                progress.behaviours.of_date(run, tried, question)
                progress.ways.setdefault(question, partial(_date_again, progress, question))


def _date_again(progress: Progress, question: Question, run: Run) -> None:
    """Each date alone, and with the parts that this run has moved already."""
    turned = [each.conversation.now for each in progress.turned[question][:2] if each.conversation.now]
    if now := run.conversation.now:
        _try_dates(progress, [question], [each for date in turned for each in dates.mixed(now, date)], run)
