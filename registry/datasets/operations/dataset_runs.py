"""Starting a dataset run, and ending it. shards.py has what lies between."""

from django.db import transaction

from registry.activity.operations import audit
from registry.base import permissions
from registry.base.errors import OperationError
from registry.datasets.operations import datasets
from registry.models import Change, Dataset, DatasetResult, Run, User, Version
from registry.runs.operations import runs
from registry.runs.operations.runs import Lease
from registry.runs.queries import worker_status
from rolecall.io.wording import counted
from rolecall.runs.datasets import Report, Settings
from rolecall.runs.flags import FLAGS, KEEPABLE


@transaction.atomic
def start(
    dataset: Dataset,
    version: Version,
    author: User,
    settings: Settings,
    against: Version | None = None,
    change: Change | None = None,
) -> Run:
    """If the dataset is still being split, the run waits for that."""
    permissions.require_author(author)
    datasets.require_usable(dataset)
    if against == version:
        raise OperationError("Choose another version to compare with.")
    if not version.sources:
        raise OperationError(
            f"{version.template} {version} has no chat template. "
            "Choose another version, or write one in the playground."
        )
    if settings.lacks_limit:
        raise OperationError("This model names no context limit. To leave out the rows over it, give one.")
    subject = f"{dataset} with {version.template.name} {version}"
    arguments = {"settings": settings.model_dump(mode="json"), "shape": dataset.shape}
    wanted = Run(kind=Run.Kind.DATASET, arguments=arguments)
    if wanted.needs_gpu and (obstacle := worker_status.why_waiting(wanted)):
        raise OperationError(obstacle)
    columns = {"dataset": dataset, "version": version, "against": against, "change": change}
    run = runs.start(Run.Kind.DATASET, subject, arguments, author, **columns)
    summary = f"started a run of the dataset {dataset} with {version}"
    audit.record(author, "run.started", summary, version.template, run=run.pk, dataset=dataset.pk)
    return run


def settings_of(run: Run) -> Settings:
    # A run that was stored without `keep` left out no row unasked, and one without `method` was for SFT.
    return Settings.model_validate({"keep": KEEPABLE, "method": "sft"} | run.arguments["settings"])


@transaction.atomic
def finish(lease: Lease, report: Report, output_key: str, output_size: int) -> None:
    lease.succeed(lease.run.version, _result_line(lease.run, report))
    DatasetResult.objects.create(
        run=lease.run, report=report.model_dump(mode="json"), output_key=output_key, output_size=output_size
    )
    lease.run.shards.update(output_key="")


def _result_line(run: Run, report: Report) -> str:
    rows = counted(report.rows, "row")
    if report.changes:
        first = f"{report.changes.rows:,} of {rows} changed from {run.against}."
    else:
        first = f"{rows}, {counted(report.tokens, 'token')}."
    flagged = [f"{FLAGS[flag]}: {count:,}." for flag, count in report.counts.items() if count]
    return " ".join([first, *flagged])
