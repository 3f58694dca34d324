"""One shard of a dataset run."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from time import perf_counter
from typing import NamedTuple, cast

import numpy as np

from rolecall.runs.datasets import output
from rolecall.runs.datasets.encoding import BatchEncoder, Pulse
from rolecall.runs.datasets.histogram import Histogram
from rolecall.runs.datasets.listing import Listed, listed, write_flagged
from rolecall.runs.datasets.made import Made
from rolecall.runs.datasets.preferences import PreferenceEncoder
from rolecall.runs.datasets.report import FIRST_ROWS, Growth, Report
from rolecall.runs.datasets.settings import Settings
from rolecall.runs.methods import Method
from rolecall.runs.rows import Judged, shard_format
from rolecall.runs.training import FLAGS, Flag, Flagged
from rolecall.template import Template
from rolecall.tokens import backends


class ShardResult(NamedTuple):
    """`output` is a part for `join_outputs`, and `flagged` is for `read_flagged`."""

    report: Report
    output: bytes
    flagged: bytes


class ShardRunner:
    """For one thread at a time. Keep it for a run's later shards, which it does faster.

    `against` is the version before, and `template` the one that is reported on and written out.
    """

    def __init__(self, template: Template, settings: Settings, against: Template | None = None) -> None:
        self._settings, self._backend = settings, backends.choose(template, settings.backend)
        self._given = (template, settings, self._backend, against)

    @cached_property
    def _conversations(self) -> BatchEncoder:
        return BatchEncoder(*self._given)

    @cached_property
    def _preferences(self) -> PreferenceEncoder:
        return PreferenceEncoder(*self._given)

    def run(self, data: bytes, pulse: Pulse = lambda: None) -> ShardResult:
        """`pulse` is called every few seconds at least, and may raise to end the work."""
        start, notes = perf_counter(), tuple(self._backend.notes)
        reader, suited, records = shard_format.opened(data)
        # Each shard names the method that suits its whole file, so all of them give the same columns.
        method = suited if self._settings.method == "auto" else self._settings.method
        rows = [reader.for_method(method, *each) for each in records]
        result = self._result(rows, method, pulse, start)
        # A back end that has just failed a check may also have been wrong in this shard's earlier batches.
        return result if tuple(self._backend.notes) == notes else self._result(rows, method, pulse, start)

    def _result(self, rows: Sequence[Judged], method: Method, pulse: Pulse, start: float) -> ShardResult:
        suited = [each for each in rows if each.row.body or not each.row.notes]
        if method == "sft":
            made, comparer = self._for_sft(suited, pulse), self._conversations.comparer
        else:
            made, comparer = self._preferences.make(suited, method, pulse), self._preferences.batches.comparer
        refused = ((row.number, *note) for _, row, _ in rows if not row.body for note in row.notes)
        made.flagged += [Flagged(number, cast(Flag, flag), detail) for number, flag, detail in refused]
        flagged = [listed(*each) for each in sorted(made.flagged, key=attrgetter("row"))]
        changes, grouped = comparer.grouped(made.changed, pulse) if comparer else (None, [])
        part = output.part_of(made.batches, self._settings.output) if self._settings.output else b""
        report = self._report(made, flagged).model_copy(
            update={
                "method": method,
                "rows": len(rows),
                "judged": dict(Counter(each.kind for each in rows if each.kind != "plain")),
                "changes": changes,
                "seconds": round(perf_counter() - start, 3),
            }
        )
        return ShardResult(report, part, write_flagged(sorted(flagged + grouped, key=attrgetter("row"))))

    def _for_sft(self, rows: Sequence[Judged], pulse: Pulse) -> Made:
        made, left_out = Made(), self._settings.left_out
        for examples, changed in self._conversations.checked([each.row for each in rows], pulse):
            made.lengths += examples.tokens.lengths.tolist()
            made.tokens += len(examples.mask)
            made.trained_tokens += int(np.count_nonzero(examples.mask))
            made.growth += Growth.of(examples)
            made.flagged += examples.flagged
            made.changed += changed
            if self._settings.output:
                dropped = [each.row for each in examples.flagged if each.flag in left_out]
                made.batches.append(output.batch_of(examples, dropped))
        return made

    def _report(self, made: Made, flagged: list[Listed]) -> Report:
        by_flag = {flag: [each for each in flagged if each.key == flag] for flag in FLAGS}
        return Report(
            examples=len(made.lengths),
            written=sum(map(len, made.batches)),
            growth=made.growth,
            tokens=made.tokens,
            trained_tokens=made.trained_tokens,
            histogram=Histogram.of(made.lengths),
            counts={flag: len(found) for flag, found in by_flag.items()},
            first={flag: tuple(found[:FIRST_ROWS]) for flag, found in by_flag.items()},
            backends=(self._backend.name,),
            devices=(self._backend.device,),
            notes=tuple(self._backend.notes),
        )
