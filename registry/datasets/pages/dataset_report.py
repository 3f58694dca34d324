"""A dataset run's report, in the words and links of its pages."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlencode

from django.urls import reverse

from registry.datasets.operations import dataset_runs
from registry.datasets.pages.histogram import Chart
from registry.datasets.pages.tags import row_name
from registry.datasets.queries import dataset_reports
from registry.models import PRODUCTION, Run, Version
from registry.versions.operations import labels
from rolecall.comparison import Group
from rolecall.runs.datasets import CHANGED, REMEDIES, WAYS
from rolecall.runs.methods import COLUMNS, Method
from rolecall.runs.training import FLAGS, NEVER_WRITTEN, Flag

_MEANINGS: Mapping[Flag, str] = {
    "unreadable": "They are malformed, or have another shape.",
    "failed": "The template refuses them, or breaks on them.",
    "unsuited": "They are another kind of row than this run’s examples need.",
    "identical": "Their chosen and rejected answers are the same, as given or once rendered.",
    "prompts-differ": "Their two sides differ before the last reply.",
    "too-long": "They have more tokens than the limit.",
    "neutralized": "Their text holds tokens that only the template may write.",
    "doubtful": "A message or a part has a field that Rolecall does not know.",
    "lost": "The template leaves out text, a call, an argument, a result, a document or a tool.",
    "other-loader": "transformers and the model’s own tokenizer.json tokenize them differently.",
    "omitted": "The template leaves out a name, an ID, a schema’s keyword, edge whitespace or reasoning.",
    "inexact": "A table may have changed a null or a number in their calls.",
    "unread": "They have a column that plays no part in the prompt.",
    "untrained": "Their loss mask holds no reply’s text.",
    "serving": "A server would prompt for their replies with other IDs.",
}
_KINDS = {
    "text": "with other text",
    "ids": "with other IDs or another loss mask",
    "fails": "now failing",
    "works": "no longer failing",
}


class Count(NamedTuple):
    key: str
    title: str
    rows: int
    meaning: str
    remedy: str
    tone: str
    is_dropped: bool


class ShownGroup(NamedTuple):
    key: str
    rows: int
    group: Group
    example_url: str

    @property
    def way(self) -> str:
        """All that can be said of it once its example is deleted."""
        return _KINDS[self.group.kind]


class ShownReport:
    def __init__(self, run: Run) -> None:
        assert run.dataset
        assert run.version
        self.run, self.dataset, self.version = run, run.dataset, run.version
        self.report, self.settings = dataset_reports.report_of(run), dataset_runs.settings_of(run)
        self.chart = Chart(self.report.histogram, self.settings.limit)

    @property
    def counts(self) -> list[Count]:
        """Those that the run counted. Those that have rows come first."""
        counted = [flag for flag in FLAGS if self.report.could_have(flag)]
        return sorted(map(self._count, counted), key=lambda count: not count.rows)

    @property
    def method(self) -> Method:
        return self.report.method or "sft"

    @property
    def columns(self) -> tuple[str, ...]:
        return COLUMNS[self.method]

    @property
    def ignored_judgements(self) -> bool:
        """A report without a method is from a release that read no label and no rejected answer."""
        return self.report.method is None and self.dataset.method != "sft"

    @property
    def ways(self) -> dict[str, int]:
        changes = self.report.changes
        return {WAYS[way]: rows for way, rows in changes.ways.items()} if changes else {}

    @property
    def differences(self) -> list[ShownGroup]:
        found = []
        for each in self.report.changes.groups if self.report.changes else ():
            name = f"the dataset’s {row_name(self.dataset, each.example_row)}"
            group = each.example.model_copy(update={"example": name, "probes": (name,)})
            url = "" if self.dataset.deleted_at else self.row_url(each.example_row, each.key)
            found.append(ShownGroup(each.key, each.rows, group, url))
        return found

    @property
    def lengths(self) -> dict[str, int]:
        histogram = self.report.histogram
        middle = {"Median": histogram.percentile(50), "99th percentile": histogram.percentile(99)}
        return {"Shortest": histogram.min, **middle, "Longest": histogram.max}

    @property
    def seconds(self) -> float:
        """From the request to the end, with any wait for a worker."""
        return ((self.run.finished_at or self.run.created_at) - self.run.created_at).total_seconds()

    def row_url(self, number: int, key: str, version: Version | None = None) -> str:
        """The playground, in the view that shows what the row is listed for."""
        query: dict[str, object] = {"version": (version or self.version).number, "run": self.run.pk}
        query |= {"row": number, "view": "mask" if key in ("untrained", "serving") else "tokens"}
        if version is None and key not in FLAGS:
            query |= self._comparing
        return f"{reverse('playground:template', args=[self.version.template.name])}?{urlencode(query)}"

    def title_of(self, key: str) -> str:
        titles = {str(flag): title for flag, title in FLAGS.items()} | {CHANGED: "Rows that change"}
        return titles.get(key, "Rows with this difference")

    @cached_property
    def _comparing(self) -> dict[str, object]:
        """The playground compares only with a change's base, or with production."""
        run = self.run
        if run.change and run.change.base_id == run.against_id:
            return {"change": run.change.pk, "view": "against"}
        return (
            {"view": "against"} if labels.version_of(self.version.template, PRODUCTION) == run.against else {}
        )

    def _count(self, flag: Flag) -> Count:
        rows = self.report.counts[flag]
        tone = (
            "" if not rows else "bad" if flag in (*NEVER_WRITTEN, *self.settings.left_out_unasked) else "warn"
        )
        is_dropped = bool(self.settings.output) and flag in self.settings.left_out
        return Count(flag, FLAGS[flag], rows, _MEANINGS[flag], REMEDIES[flag], tone, is_dropped)
