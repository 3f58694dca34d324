"""A finished dataset run: its report, the rows behind each count, and its output."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import FileResponse, Http404

from registry.base import lookup, storage, validation
from registry.datasets.operations import dataset_runs
from registry.datasets.queries import dataset_rows
from registry.models import Run
from rolecall.runs.datasets import CHANGED, Listed, Report, read_flagged
from rolecall.runs.training import FLAGS

_ENDING = re.compile(r"\.(jsonl?|parquet|[ct]sv)(\.gz)?$", re.IGNORECASE)


class ListedRow(NamedTuple):
    """`body` is None for a row that cannot be read. `rejected` is the body with a pair's other answer."""

    number: int
    detail: str
    body: dict[str, Any] | None = None
    label: bool | None = None
    rejected: dict[str, Any] | None = None


def runs() -> QuerySet[Run]:
    related = ("author", "dataset", "version__template", "against", "change", "dataset_result", "retry")
    return Run.objects.filter(kind=Run.Kind.DATASET).select_related(*related)


def report_of(run: Run) -> Report:
    return Report.model_validate(lookup.succeeded_or_404(run).dataset_result.report)


def file_name(run: Run) -> str:
    assert run.dataset
    assert run.version
    stem = validation.suggest_slug(_ENDING.sub("", run.dataset.name)) or "dataset"
    return f"{stem}-{run.version.template}-{run.version}.{dataset_runs.settings_of(run).output}"


def download(run: Run) -> FileResponse:
    result = lookup.succeeded_or_404(run).dataset_result
    if expired_at := result.output_expired_at:
        raise Http404(f"The output of run {run.pk} expired on {expired_at:%Y-%m-%d}. Its report stays.")
    if not (key := result.output_key):
        asked = dataset_runs.settings_of(run).output
        raise Http404(
            f"Run {run.pk} has no output: {'its dataset was deleted' if asked else 'none was asked for'}."
        )
    return storage.download(key, file_name(run))


def listed(run: Run, key: str, offset: int, count: int) -> list[Listed]:
    """In input order. `key` is a flag, "changed" or a group's key."""
    dataset_rows.require_kept(run.dataset)
    found: list[Listed] = []
    parts = run.shards.exclude(finished_at=None).order_by("number")
    for counts, file_key in parts.values_list("listed", "flagged_key"):
        if len(found) >= count:
            break
        if offset < counts.get(key, 0):
            found += [each for each in read_flagged(storage.read(file_key)) if each.key == key][offset:]
        offset = max(0, offset - counts.get(key, 0))
    return found[:count]


class ListedRows(Sequence[ListedRow]):
    """The rows that a run counted under one key. A slice reads only the shards that it needs."""

    def __init__(self, run: Run, key: str) -> None:
        self.run, self.key, self.report = run, key, report_of(run)
        if key not in (*FLAGS, CHANGED, *self.report.listed):
            raise Http404(f"Run {run.pk} has no count named {key!r:.50}.")

    def __len__(self) -> int:
        return self.report.listed.get(self.key, 0)

    def __getitem__(self, which: Any) -> Any:
        places = range(len(self))[which]
        return (
            self._read(places.start, len(places)) if isinstance(places, range) else self._read(places, 1)[0]
        )

    def _read(self, offset: int, count: int) -> list[ListedRow]:
        assert self.run.dataset
        found = listed(self.run, self.key, offset, count)
        rows = dataset_rows.rows(self.run.dataset, [each.row for each in found]) if found else {}
        said = {n: {"body": each.row.body, **dataset_rows.judgement(each)} for n, each in rows.items()}
        return [
            ListedRow(each.row, validation.storable(each.detail), **said.get(each.row, {})) for each in found
        ]
