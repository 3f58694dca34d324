"""Answers a run's questions the other way: by planting text, by growing, and by moving the clock."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial

from rolecall.conversation import Conversation
from rolecall.witnesses import dates
from rolecall.witnesses.asking import Run
from rolecall.witnesses.behaviours import hits_in, is_about_words
from rolecall.witnesses.fields import fields_of, kind_of
from rolecall.witnesses.model import Trigger
from rolecall.witnesses.planting import planted
from rolecall.witnesses.progress import Progress
from rolecall.witnesses.questions import CLOCK, OF_FORM, OF_SIZE, Question
from rolecall.witnesses.sizes import Size, repeats_of, sizes_of
from rolecall.witnesses.sweeping import Sweep


def plant_each(progress: Progress, run: Run) -> None:
    """Words are planted once in each kind of field, and structure until it has turned anywhere."""
    fields = fields_of(run.conversation)
    for question, asked in run.asked.items():
        seen = asked.misses or (asked.hits if question.kind in OF_FORM else {})
        for path, text in reversed(seen.items()):
            # A marker that does no harm in one place of a tool or a call is not tried in all the others.
            is_minor = question.needle in progress.behaviours.harmless and not path.endswith(".content")
            is_words = not is_minor and is_about_words(question, path, text, fields)
            is_open = is_words or (question, True) not in progress.answers
            kind = kind_of(path, fields.get(path))
            # Planting may undo the trigger that led here, so another field of the kind gets a try.
            is_due = is_open and path != CLOCK and progress.may_try(question, kind)
            if is_due and plant(progress, question, run, {path: text}):
                progress.succeeded(question, kind)


def plant(progress: Progress, question: Question, run: Run, seen: Mapping[str, str] | None = None) -> bool:
    """At the paths of `seen`, until it turns. Or else wherever it was asked, and in every way."""
    before, has_turned = run.asked[question], False
    for conversation in planted(run.conversation, question, before.misses if seen is None else seen):
        tried = progress.asker.run(conversation)
        after = tried.asked.get(question)
        if not (after and (len(after.hits) > len(before.hits) or after.answers - before.answers)):
            continue
        has_turned, is_new = True, progress.visit(tried, question)
        if not is_new and progress.is_first("witness", question, *(seen or ())):
            progress.witnesses.append((question, tried))
        if question.kind in OF_FORM:
            _judge_form(progress, question, run, tried)
        if question.kind == "key" and question in hits_in(tried):
            # The template may go on to ask about an argument's value, whichever type it expects.
            progress.queue.extend([tried] * (not is_new))
        elif (
            seen is not None
            or progress.format.is_marker(question.needle)
            or progress.behaviours.is_settled(question)
        ):
            break
    return has_turned


def _judge_form(progress: Progress, question: Question, run: Run, tried: Run) -> None:
    fields, after = fields_of(tried.conversation), tried.asked[question]
    if any(is_about_words(question, *each, fields) for each in (after.hits | after.misses).items()):
        for usual in run.asked[question].answers:
            trigger = Trigger("words", "text on the other side of {} in the alphabet", question.needle)
            if question.kind == "is":
                trigger = Trigger(
                    "words", f"text for which {{}} is {str(not usual).lower()}", f"{question.needle}()"
                )
            progress.behaviours.of_answer(question, usual, trigger, tried)


def plant_together(progress: Progress, questions: Iterable[Question], run: Run) -> None:
    """For a template that adds up several answers, of which no two show any progress."""
    for question in questions:
        if question in run.asked and not run.asked[question].hits:
            made = next(planted(run.conversation, question, run.asked[question].misses), None)
            run = progress.asker.run(made) if made else run
    progress.visit(run, next(iter(hits_in(run)), None))


def enrich(progress: Progress, question: Question, run: Run, rich: Conversation) -> None:
    """Give a run that meets several conditions a system prompt and tools, for its effect to show on."""
    conversation, first = run.conversation, rich.messages[0]
    if first.get("role") == "system" and conversation.messages[0].get("role") != "system":
        conversation = conversation.changed(messages=[first, *conversation.messages])
    for richer in (conversation, conversation.changed(tools=conversation.tools or rich.tools)):
        if richer != run.conversation and not progress.behaviours.is_settled(question):
            progress.visit(run := progress.asker.run(richer), question)
            if judge := progress.judges.get(question):
                judge(run)


def grow(progress: Progress, run: Run, is_seed: bool, again: Hashable = None) -> None:
    """Each question is tried along each size once, and once more for each value of `again`."""
    questions = [each for each in run.asked if each.kind in OF_SIZE]
    for size in _sizes(progress, run, is_seed) if questions and run.rendered else ():
        if fresh := {each for each in questions if progress.is_first(each, size.key, again)}:
            _sweep(progress, size, fresh, goes_far=again is not None)


def _sizes(progress: Progress, run: Run, is_seed: bool) -> Iterator[Size]:
    yield from sizes_of(run.conversation, is_seed)
    for question, fields in hits_in(run).items():
        field = next(iter(fields.values()))
        if field and field.is_prose and not progress.format.has(question.needle):
            yield repeats_of(run.conversation, field, question.needle)


def _sweep(progress: Progress, size: Size, wanted: Collection[Question], goes_far: bool = False) -> None:
    sweep = Sweep(progress.asker, size)
    for question in sweep.open_questions():
        is_open = question in wanted and not progress.behaviours.is_settled(question)
        # Going far is costly, and needless once another size has turned it.
        for turn in sweep.turns(question, goes_far or question not in progress.ways) if is_open else ():
            is_new = progress.visit(turn.after)
            if progress.is_first("edge", question, size.key) or is_new:
                progress.witnesses += [(question, turn.before), (question, turn.after)]
            # It is a slice's cut that needs explaining, on whichever side of the turn that is.
            is_cut = question.kind == "slice"
            more = " or more" * (is_cut and not turn.usual and turn.size > size.usual)
            trigger = Trigger("size", size.described(turn.size) + more, size.needle)
            judge = partial(progress.behaviours.of_answer, question, not is_cut and turn.usual, trigger)
            judge(turn.before if is_cut and turn.usual else turn.after)
            progress.judges.setdefault(question, judge)
            if question.kind == "number" or turn.size > size.usual:
                progress.ways.setdefault(question, partial(_grow_again, progress, question, size.name))
                progress.keep(question, turn.after, is_new)


def _grow_again(progress: Progress, question: Question, name: str, run: Run) -> None:
    for size in _sizes(progress, run, is_seed=False):
        if size.name == name:
            _sweep(progress, size, {question}, goes_far=True)


def move_clock(progress: Progress, run: Run) -> None:
    now = run.conversation.now
    if not (run.notes.formats and now and sum(progress.is_first(CLOCK, each) for each in (None, *run.asked))):
        return
    far = [progress.asker.run(run.conversation.changed(now=date)) for date in dates.FAR]
    bounds = {
        question: f"{asked.bound:.0f}" if question.kind in OF_SIZE else question.needle
        for question, asked in run.asked.items()
        if CLOCK in (*asked.hits, *asked.misses)
        or any(each.state(question) != run.state(question) for each in far)
        if progress.is_first("dates", question)
    }
    if bounds:
        moments = [*dates.dates_for(now, run.notes.formats, bounds.values()), *dates.FAR]
        _try_dates(progress, list(bounds), moments, run)
    for other in far:  # A date may have an effect with no question that we know.
        progress.behaviours.of_date(None, other)


def _try_dates(progress: Progress, questions: list[Question], moments: Iterable[datetime], run: Run) -> None:
    for moment in moments:
        if not (questions := [each for each in questions if not progress.behaviours.is_settled(each)]):
            return
        tried = progress.asker.run(run.conversation.changed(now=moment))
        for question in questions:
            if question in tried.asked and tried.asked[question].answers - run.asked[question].answers:
                progress.keep(question, tried, progress.visit(tried, question))
                progress.judges.setdefault(question, partial(progress.behaviours.of_date, question))(tried)
                progress.ways.setdefault(question, partial(_date_again, progress, question))


def _date_again(progress: Progress, question: Question, run: Run) -> None:
    """Each date alone, and with the parts that this run has moved already."""
    turned = [each.conversation.now for each in progress.turned[question][:2] if each.conversation.now]
    if now := run.conversation.now:
        _try_dates(progress, [question], [each for date in turned for each in dates.mixed(now, date)], run)
