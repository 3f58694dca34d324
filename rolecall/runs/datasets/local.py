"""A dataset run on this machine."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from rolecall.errors import FieldError, LimitError, RolecallError
from rolecall.formats.outputs import Inputs
from rolecall.render import isolation
from rolecall.runs.datasets import files, processes
from rolecall.runs.datasets.output import join_outputs
from rolecall.runs.datasets.processes import Work
from rolecall.runs.datasets.report import Report
from rolecall.runs.datasets.runner import ShardResult, ShardRunner
from rolecall.runs.datasets.settings import Settings
from rolecall.runs.rows import SHAPES, DatasetFile, Row, Shape, Shard, open_dataset
from rolecall.template import Template

_Path = str | os.PathLike[str]
Progress = Callable[[Report, float], None]

SHARD_BYTES = 1_000_000
# A process takes about as long to start as to do this many shards.
_SHARDS_PER_PROCESS = 2
_GREETING = Row(
    0, {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}
)


class NoExamplesError(RolecallError):
    """No example was left to write, so the output is as it was. `report` says why."""

    report: Report


def run_file(
    template: Template,
    path: _Path,
    settings: Settings,
    out: _Path | None = None,
    *,
    flagged: _Path | None = None,
    against: Template | None = None,
    shape: Shape | None = None,
    jobs: int | None = None,
    isolated: bool = False,
    progress: Progress = lambda report, share: None,
    inputs: Inputs = (),
) -> Report:
    """Run every row of a file, in up to `jobs` processes: by default one for each core.

    `out` gets the examples, in the format that its name ends with, and having none is a `NoExamplesError`.
    `flagged` gets the rows behind each count. Neither may replace the file, or one of the other `inputs`.
    `progress` is given the report so far, and the share of the file that it covers.
    `isolated` renders in processes that can be killed, as the command does, and stays on afterwards.
    """
    source, to, to_list = Path(path), Path(out) if out else None, Path(flagged) if flagged else None
    target, listing = files.outputs(to, to_list, [source, *inputs])
    output = files.format_of(to) if to else None
    work = Work(template, settings.model_copy(update={"output": output}), against, isolated)
    with contextlib.ExitStack() as stack:
        dataset = open_dataset(stack.enter_context(files.opened(source)), source.name, shape)
        _check(work, jobs)
        tally = _Tally(stack.enter_context(listing.open()) if listing else None, progress)
        results = _results(work, tally.given(dataset.shards(SHARD_BYTES)), jobs or _cores())
        parts = map(tally.taken, stack.enter_context(contextlib.closing(results)))
        if target and output:
            # The error discards the output alone, and the flagged rows say why there is none.
            with contextlib.suppress(NoExamplesError), target.open() as file:
                join_outputs(parts, file, output)
                if not tally.report.written:
                    raise NoExamplesError("")
        else:
            deque(parts, maxlen=0)
    report = tally.report.model_copy(update={"notes": (_how_read(dataset), *tally.report.notes)})
    if to and not report.written:
        stale = " It still holds an earlier run's." if to.exists() and to.stat().st_size else ""
        error = NoExamplesError(f"There are no examples, so {to} was not written.{stale}")
        error.report = report
        raise error
    return report


def _how_read(dataset: DatasetFile) -> str:
    ignored = f" These columns were not read: {', '.join(dataset.ignored)}." if dataset.ignored else ""
    return f"The rows were read as: {SHAPES[dataset.shape]}.{ignored}"


def _check(work: Work, jobs: int | None) -> None:
    """A source that cannot run at all is one error, and not one for each row."""
    if jobs is not None and jobs < 1:
        raise FieldError(f"jobs must be 1 or more, not {jobs}.")
    if work.settings.lacks_limit:
        raise FieldError("To drop the rows that are too long, give the context limit with --limit (limit).")
    if work.isolated:
        isolation.enable(processes=1)
    for template in filter(None, (work.template, work.against)):
        if not template.sources:
            raise FieldError(
                "This model has no chat template. Give one with --template (template_file), "
                "or start from a preset with `rolecall vocabulary --preset`."
            )
        template.compile()
        _check_ends(template, work.settings)


def _check_ends(template: Template, settings: Settings) -> None:
    """Otherwise a template that always hangs would take seconds to fail on each row."""
    try:
        template.render_conversation(_GREETING.conversation(settings.now, settings.variables))
    except LimitError as error:
        raise LimitError(f"Even a greeting cannot be rendered. {error.message}", error.line) from None
    except RolecallError:
        return


def _results(work: Work, shards: Iterator[bytes], jobs: int) -> Generator[ShardResult]:
    first = deque(islice(shards, jobs * _SHARDS_PER_PROCESS))
    count = len(first) // _SHARDS_PER_PROCESS
    shards = chain((first.popleft() for _ in range(len(first))), shards)
    if count > 1:
        yield from processes.results_of(work, shards, count)
    else:
        yield from map(ShardRunner(work.template, work.settings, work.against).run, shards)


def _cores() -> int:
    """Those that this process may use, where the system says."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Tally:
    """Adds up results, which come in the order of their shards."""

    def __init__(self, flagged: BinaryIO | None, progress: Progress) -> None:
        self.report, self._flagged, self._progress = Report(), flagged, progress
        self._shares: deque[float] = deque()

    def given(self, shards: Iterator[Shard]) -> Iterator[bytes]:
        for shard in shards:
            self._shares.append(shard.progress)
            yield shard.data

    def taken(self, result: ShardResult) -> bytes:
        self.report += result.report
        if self._flagged:
            self._flagged.write(result.flagged)
        self._progress(self.report, self._shares.popleft())
        return result.output
