"""Starting a model run, and ending it."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction

from registry.activity.operations import audit
from registry.base import permissions
from registry.base.errors import OperationError
from registry.datasets.operations import datasets
from registry.model_runs.operations import weights
from registry.model_runs.queries import model_reports
from registry.models import Change, Dataset, ModelResult, PromptResult, Run, User, Version
from registry.runs.operations import runs
from registry.runs.operations.runs import Lease
from rolecall import limits
from rolecall.runs.models import Evaluation, tallies

PROBES, CASES, DATASET = "probes", "cases", "dataset"
USUAL_TOKENS = 128
USUAL_ROWS = 50
_LARGEST_SEED = 2**31 - 1


@dataclass(frozen=True)
class Plan:
    """What to generate from. `rows` and `seed` choose the sample of a dataset."""

    prompts: str = PROBES
    max_tokens: int = USUAL_TOKENS
    dataset: Dataset | None = None
    rows: int = USUAL_ROWS
    seed: int = 0


@transaction.atomic
def start(
    version: Version, plan: Plan, author: User, against: Version | None = None, change: Change | None = None
) -> Run:
    """Both versions run on the same weights: those that the template names now."""
    permissions.require_author(author)
    template = version.template
    if against == version:
        raise OperationError("Choose another version to compare with.")
    if change and not change.versions.filter(pk=version.pk).exists():
        raise OperationError(f"{template} {version} is not a version of change {change}.")
    arguments = {"weights": weights.argument_for(template), "max_tokens": reply_length(plan.max_tokens)}
    arguments |= _prompts(plan, version)
    versions = f"{version} against {against}" if against else str(version)
    on = f"a sample of {plan.dataset}" if plan.dataset else f"the {plan.prompts}"
    columns = {"version": version, "against": against, "change": change, "dataset": plan.dataset}
    run = runs.start(Run.Kind.MODEL, f"{template} {versions} on {on}", arguments, author, **columns)
    audit.record(author, "run.started", f"started a model run of {versions} on {on}", template, run=run.pk)
    return run


def reply_length(max_tokens: int) -> int:
    if max_tokens < 1:
        raise OperationError("A reply's length must be a whole number of tokens, above 0.")
    limits.REPLY.check(max_tokens)
    return max_tokens


@transaction.atomic
def finish(lease: Lease, evaluation: Evaluation) -> None:
    run, results = lease.run, evaluation.results
    lease.succeed(run.version, _result_line(run, evaluation))
    content = evaluation.model_dump(mode="json", exclude={"results"})
    ModelResult.objects.create(run=run, content=content, listed=model_reports.listed(results))
    for number, result in enumerate(results, 1):
        PromptResult.objects.create(run=run, number=number, content=result.model_dump(mode="json"))


def _result_line(run: Run, evaluation: Evaluation) -> str:
    ours, theirs = evaluation.tally, evaluation.against
    if theirs is None:
        return evaluation.summary
    differing, compared = tallies.differences(evaluation.results)
    parts = [
        f"Stopped properly: {ours.stopped} of {ours.replies} with {run.version}, "
        f"{theirs.stopped} of {theirs.replies} with {run.against}."
    ]
    if (new := ours.parsing) and (old := theirs.parsing):
        parts.append(f"Parsed: {new.parsed} with {run.version}, {old.parsed} with {run.against}.")
        if new.checked or old.checked:
            parts.append(
                f"Calls that fit: {new.fitting} of {new.checked} with {run.version}, "
                f"{old.fitting} of {old.checked} with {run.against}."
            )
    if compared:
        parts.append(f"Replies that differ: {differing} of {compared}.")
    if ours.errors or theirs.errors:
        parts.append(
            f"Could not be asked: {ours.errors} with {run.version}, {theirs.errors} with {run.against}."
        )
    return " ".join(parts)


def _prompts(plan: Plan, version: Version) -> dict[str, Any]:
    if plan.prompts not in (PROBES, CASES, DATASET):
        raise OperationError("Choose the prompts: probes, cases or a dataset.")
    if plan.prompts == DATASET:
        return {"prompts": DATASET, **_sample(plan)}
    if plan.dataset:
        raise OperationError(f"A run on the {plan.prompts} takes no dataset.")
    if plan.prompts == CASES:
        if not (count := version.template.cases.count()):
            raise OperationError(f"{version.template} has no cases. Save some in the playground.")
        limits.PROMPTS.check(count)
    return {"prompts": plan.prompts}


def _sample(plan: Plan) -> dict[str, Any]:
    if plan.dataset is None:
        raise OperationError("Choose the dataset to take a sample of.")
    if plan.rows < 1:
        raise OperationError("A sample's size must be a whole number of rows, above 0.")
    if not 0 <= plan.seed <= _LARGEST_SEED:
        raise OperationError(f"The seed must be a whole number from 0 to {_LARGEST_SEED:,}.")
    limits.PROMPTS.check(plan.rows)
    datasets.require_usable(plan.dataset)
    return {"rows": plan.rows, "seed": plan.seed, "shape": plan.dataset.shape}
