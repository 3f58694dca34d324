"""Counting replies, comparing two templates' counts, and saying what they show."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean

from rolecall.io.text import visible
from rolecall.io.wording import counted
from rolecall.runs.models import intervals
from rolecall.runs.models.model import Outcome, Paired, Parsing, Reply, Result, Suggestion, Tally
from rolecall.template import Template

NO_VERDICT = (
    "This is evidence, not a verdict. On a few prompts, a template with a typo can outscore the right one, "
    "so read the replies."
)
NO_PAIRS = "No prompt could be asked under both."


def tally(template: Template, outcomes: Sequence[Outcome]) -> Tally:
    replies = [each.reply for each in outcomes if each.reply.ending != "error"]
    scores = [each.likelihood.log_probability for each in outcomes if each.likelihood]
    return Tally(
        replies=len(replies),
        errors=len(outcomes) - len(replies),
        stopped=sum(reply.stopped for reply in replies),
        at_limit=sum(reply.stop is None for reply in replies),
        leaking=sum(bool(reply.leaked) for reply in replies),
        running_on=sum(reply.runs_on for reply in replies),
        cut=sum(reply.cut for reply in replies),
        endings=dict(Counter(reply.why for reply in replies).most_common()),
        leaked=dict(Counter(token for reply in replies for token in reply.leaked).most_common()),
        log_probability=fmean(scores) if scores else None,
        suggestion=_suggestion(template, replies),
        parsing=_parsing([each for each in outcomes if each.parsed]),
    )


def _parsing(outcomes: Sequence[Outcome]) -> Parsing:
    unparsed = sum(bool(each.problems) for each in outcomes)
    kinds = Counter[str](kind for each in outcomes for kind in sorted({one.kind for one in each.problems}))
    fits = Counter(fit for each in outcomes for fit in each.fits)
    return Parsing(
        parsed=len(outcomes) - unparsed,
        unparsed=unparsed,
        problems=dict(kinds.most_common()),
        fitting=fits[True],
        unfitting=fits[False],
        unchecked=fits[None],
    )


def _suggestion(template: Template, replies: Sequence[Reply]) -> Suggestion | None:
    """One stray token in one unfinished reply is too little to go on."""
    votes = Counter(reply.missed_stop for reply in replies if reply.missed_stop is not None)
    for stop, count in votes.most_common():
        if count > 1 or any(reply.runs_on and reply.missed_stop == stop for reply in replies):
            text = stop if isinstance(stop, str) else template.vocabulary.text(stop) or ""
            remedy = "it as a stop string" if isinstance(stop, str) else f"stop ID {stop}"
            message = (
                f"The model ended {count} of {counted(len(replies), 'reply', 'replies')} "
                f"with `{visible(text)}`, which is not a stop. Add {remedy}."
            )
            return Suggestion(stop=stop, text=text, replies=count, message=message)
    return None


def stop_rate(pairs: Sequence[tuple[Outcome, Outcome]]) -> Paired | None:
    return _rate("Stop rate", pairs, lambda each: each.reply.stopped)


def parse_rate(pairs: Sequence[tuple[Outcome, Outcome]]) -> Paired | None:
    return _rate("Parse rate", pairs, lambda each: not each.problems)


def fit_rate(pairs: Sequence[tuple[Outcome, Outcome]]) -> Paired | None:
    """Of replies and not of calls, since the calls of two replies cannot be paired."""
    checked = [pair for pair in pairs if all(set(each.fits) - {None} for each in pair)]
    return _rate("Fit rate", checked, lambda each: False not in each.fits)


def _rate(
    subject: str, pairs: Sequence[tuple[Outcome, Outcome]], holds: Callable[[Outcome], bool]
) -> Paired | None:
    values = [
        (float(holds(ours)), float(holds(theirs)))
        for ours, theirs in pairs
        if "error" not in (ours.reply.ending, theirs.reply.ending)
    ]
    interval = intervals.of_rates([ours - theirs for ours, theirs in values])
    return _paired(subject, values, interval, ".0%")


def likelihood(pairs: Sequence[tuple[Outcome, Outcome]]) -> Paired | None:
    """Of whole replies, not per token, so it does not matter into how many tokens each template cuts them."""
    values = [
        (ours.likelihood.log_probability, theirs.likelihood.log_probability)
        for ours, theirs in pairs
        if ours.likelihood and theirs.likelihood
    ]
    interval = intervals.of_means([ours - theirs for ours, theirs in values])
    return _paired("Log-likelihood of a reference reply", values, interval, ".2f")


def _paired(
    subject: str, values: Sequence[tuple[float, float]], interval: intervals.Interval | None, form: str
) -> Paired | None:
    if not values:
        return None
    value, against = map(fmean, zip(*values, strict=True))
    if interval is None:
        caveat = f"An interval needs {intervals.FEWEST_PAIRS} prompts or more."
    else:
        low, high = interval
        caveat = f"Its 95% interval is {low:+{form}} to {high:+{form}}"
        caveat += ", which includes no difference." if low <= 0 <= high else "."
    message = (
        f"{subject}: {value:{form}} against {against:{form}}, on {counted(len(values), 'prompt')}. "
        f"The difference is {value - against:+{form}}. {caveat}"
    )
    return Paired(
        pairs=len(values),
        value=value,
        against=against,
        difference=value - against,
        interval=interval,
        message=message,
    )


def summary(ours: Tally, theirs: Tally | None, results: Sequence[Result]) -> str:
    if theirs is None:
        return _sentence(ours)
    differing, compared = differences(results)
    found = f"The replies differ on {differing} of {counted(compared, 'prompt')}." if compared else NO_PAIRS
    return (
        f"{_sentence(ours)} With the other template: {_sentence(theirs)} "
        f"{found} This is evidence, not a verdict."
    )


def differences(results: Sequence[Result]) -> tuple[int, int]:
    """How many prompts got different replies, and how many got one under both templates."""
    return sum(result.differs for result in results), sum(result.is_compared for result in results)


def _sentence(found: Tally) -> str:
    parts = {
        "ran on into another turn": found.running_on,
        "leaked control tokens": found.leaking,
        f"{'was' if found.cut == 1 else 'were'} cut by ordinary text": found.cut,
        "reached the limit": found.at_limit,
    }
    stopped = f"{found.stopped} of {counted(found.replies, 'reply', 'replies')} stopped properly"
    said = ", ".join([stopped, *(f"{count} {words}" for words, count in parts.items() if count)])
    failed = [f"{counted(found.errors, 'prompt')} failed."] * bool(found.errors)
    read = _of_parsing(found.parsing) if found.parsing else []
    return " ".join([f"{said}.", *read] * bool(found.replies) + failed)


def _of_parsing(found: Parsing) -> list[str]:
    sentences = {
        f"{found.parsed} of {found.parsed + found.unparsed} parsed.": True,
        f"{found.fitting} of {counted(found.checked, 'call')} fit the tool's schema.": found.checked,
        f"{counted(found.unchecked, 'call')} could not be checked.": found.unchecked,
    }
    return [sentence for sentence, applies in sentences.items() if applies]
