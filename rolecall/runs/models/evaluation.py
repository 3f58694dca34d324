"""Running prompts through a model, under one template or two."""

import time
from collections.abc import Callable, Hashable, Sequence

from rolecall import limits
from rolecall.conversation import Conversation
from rolecall.errors import ConversationError, FieldError
from rolecall.runs.models import cautions, tallies
from rolecall.runs.models.generator import Generator, Pace
from rolecall.runs.models.model import Evaluation, Outcome, Reply, Result
from rolecall.runs.models.prompts import Prompt, asking, shown
from rolecall.runs.models.replies import reply_of
from rolecall.runs.models.schemas import Schemas
from rolecall.runs.models.turns import Turns
from rolecall.runs.models.work import Asked, Work, comparable
from rolecall.template import Template

Progress = Callable[[str, float], None]

MAX_TOKENS = 256
BATCH_SIZE = 8


def _no_progress(step: str, done: float) -> None:
    pass


def generate(
    template: Template,
    generator: Generator,
    conversation: Conversation,
    max_tokens: int = MAX_TOKENS,
    progress: Progress = _no_progress,
) -> Reply:
    """One reply. A conversation that the template or the model cannot take raises an error."""
    _check(1, max_tokens, 1)
    draft = Work(max_tokens).draft(template, asking(conversation))
    generator.write([draft], Pace(1, lambda: progress("Generating", len(draft.ids) / max_tokens)))
    if draft.error:
        raise ConversationError(draft.error)
    return reply_of(draft, Turns(template))


def evaluate(
    template: Template,
    generator: Generator,
    prompts: Sequence[Prompt],
    max_tokens: int = MAX_TOKENS,
    against: Template | None = None,
    progress: Progress = _no_progress,
    batch_size: int = BATCH_SIZE,
) -> Evaluation:
    """A reply to each prompt, under `template` and under `against`. A bad prompt never ends the run.

    `progress` gets a step and a fraction, as often as once a token. To cancel the run, raise in it.
    """
    _check(len(prompts), max_tokens, batch_size)
    started, work, pace = time.monotonic(), Work(max_tokens), Pace(batch_size)
    templates = [template, against] if against else [template]
    asked = []
    for prompt in prompts:
        progress("Encoding the prompts", 0)
        asked.append(comparable(tuple(work.ask(each, prompt) for each in templates)))
    _perform(work, generator, pace, progress)
    results = _results(prompts, asked, templates, progress)
    ours = tallies.tally(template, [result.outcome for result in results])
    theirs = tallies.tally(against, [each.against for each in results if each.against]) if against else None
    halved = [f"Memory ran out, so the batch was halved, from {batch_size} down to {pace.batch_size}."]
    replied = _pairs(results, [tuple(one.draft for one in each) for each in asked])
    notes = cautions.of_run(template, against, prompts)
    return Evaluation(
        summary=tallies.summary(ours, theirs, results),
        model=generator.name,
        device=generator.device,
        max_tokens=max_tokens,
        batch_size=pace.batch_size,
        seconds=round(time.monotonic() - started, 2),
        tally=ours,
        against=theirs,
        stop_rate=tallies.stop_rate(replied),
        parse_rate=tallies.parse_rate(replied),
        fit_rate=tallies.fit_rate(replied),
        likelihood=tallies.likelihood(_pairs(results, asked)),
        notes=(*generator.notes, *halved * (pace.batch_size < batch_size), *notes),
        results=tuple(results),
    )


def _check(prompts: int, max_tokens: int, batch_size: int) -> None:
    if not prompts:
        raise ConversationError("There are no prompts to run.")
    if min(max_tokens, batch_size) < 1:
        raise FieldError("max_tokens and batch_size must be 1 or more.")
    limits.PROMPTS.check(prompts)
    limits.REPLY.check(max_tokens)


def _perform(work: Work, generator: Generator, pace: Pace, progress: Progress) -> None:
    drafts, references = list(work.drafts.values()), list(work.references.values())

    def pulse() -> None:
        written = sum(1 if draft.done else len(draft.ids) / draft.max_tokens for draft in drafts)
        scored = sum(reference.done for reference in references)
        # Scoring is one pass over a reply, where generating is one for each token.
        progress(step, (written + scored / 4) / (len(drafts) + len(references) / 4))

    step, pace.pulse = "Generating replies", pulse
    generator.write(drafts, pace)
    step = "Scoring the reference replies"
    generator.score(references, pace)


def _results(
    prompts: Sequence[Prompt],
    asked: Sequence[Sequence[Asked]],
    templates: Sequence[Template],
    progress: Progress,
) -> list[Result]:
    turns, schemas, results = list(map(Turns, templates)), Schemas(), []
    for prompt, each in zip(prompts, asked, strict=True):
        progress("Reading the replies", 1)
        tools = prompt.conversation.tools
        outcomes = (one.outcome(under, tools, schemas) for one, under in zip(each, turns, strict=True))
        results.append(_result(prompt, *outcomes))
    return results


def _result(prompt: Prompt, outcome: Outcome, against: Outcome | None = None) -> Result:
    messages = prompt.conversation.messages
    return Result(
        name=prompt.name,
        question=shown(messages[-1]) if messages else "",
        reference=shown(prompt.reference) if prompt.reference else None,
        outcome=outcome,
        against=against,
    )


def _pairs(results: Sequence[Result], keys: Sequence[Hashable]) -> list[tuple[Outcome, Outcome]]:
    """One for each key, since a prompt that is there twice is no more evidence than once."""
    distinct = dict(zip(keys, results, strict=True)).values()
    return [(result.outcome, result.against) for result in distinct if result.against]
