"""A finished model run: its evaluation, and the prompts behind each count."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from django.db.models import QuerySet
from django.http import Http404

from registry.base import lookup
from registry.datasets.queries import dataset_rows
from registry.models import PromptResult, Run
from rolecall.runs.models import Evaluation, Outcome, Reply, Result


class Flag(NamedTuple):
    """Something that can be wrong with a reply. A tally counts it under the flag's key."""

    label: str
    holds: Callable[[Reply], bool]


DIFFERING = "differing"
FLAGS: Mapping[str, Flag] = {
    "running_on": Flag("Ran on into another turn", lambda reply: reply.runs_on),
    "leaking": Flag("Leaked control tokens", lambda reply: bool(reply.leaked)),
    "cut": Flag("Cut by a stop that is ordinary text", lambda reply: reply.cut),
    "at_limit": Flag("Reached the limit", lambda reply: reply.ending in ("limit", "context")),
    "errors": Flag("Could not be asked", lambda reply: reply.ending == "error"),
}
PARSING_FLAGS: Mapping[str, Callable[[Outcome], bool]] = {
    "unparsed": lambda outcome: bool(outcome.problems),
    "unfitting": lambda outcome: False in outcome.fits,
    "unchecked": lambda outcome: None in outcome.fits,
}


def runs() -> QuerySet[Run]:
    related = ("author", "dataset", "version__template", "against", "change", "model_result", "retry")
    return Run.objects.filter(kind=Run.Kind.MODEL).select_related(*related)


def listed(results: Sequence[Result]) -> dict[str, list[int]]:
    """The prompts, numbered from 1, that have each flag under either version."""
    found: dict[str, list[int]] = {key: [] for key in (*FLAGS, *PARSING_FLAGS, DIFFERING)}
    for number, result in enumerate(results, 1):
        outcomes = [outcome for outcome in (result.outcome, result.against) if outcome]
        keys = [key for key, flag in FLAGS.items() if any(flag.holds(each.reply) for each in outcomes)]
        keys += [key for key, holds in PARSING_FLAGS.items() if any(map(holds, outcomes))]
        for key in keys + [DIFFERING] * result.differs:
            found[key].append(number)
    return found


def evaluation_of(run: Run) -> Evaluation:
    """Without its `results`, which `prompts_of` gives."""
    return Evaluation.model_validate(lookup.succeeded_or_404(run).model_result.content | {"results": []})


def prompts_of(run: Run, only: str | None = None) -> QuerySet[PromptResult]:
    lookup.succeeded_or_404(run)
    dataset_rows.require_kept(run.dataset)
    rows = run.prompt_results.order_by("number")
    if only and only not in run.model_result.listed:
        raise Http404(f"Run {run.pk} has no count named {only!r:.50}.")
    return rows.filter(number__in=run.model_result.listed[only]) if only else rows
