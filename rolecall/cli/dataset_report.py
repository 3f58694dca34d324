"""A dataset run in a terminal: its progress, and then its report."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import typer
from rich.progress import TextColumn, TimeRemainingColumn

from rolecall.checks.findings import Finding
from rolecall.cli.findings import print_prose, print_sides
from rolecall.cli.terminal import progress_bar
from rolecall.comparison import wording
from rolecall.io.text import printable
from rolecall.io.wording import counted
from rolecall.runs.datasets import REMEDIES, WAYS, Changes, Histogram, Report, RowGroup, Settings
from rolecall.runs.flags import FLAGS, KEEPABLE, Flag
from rolecall.runs.methods import COLUMNS

_PERCENTS = (50, 90, 99)
_MOST_BARS, _BAR_WIDTH = 12, 40
_SPLIT = "The template rewrites their earlier turns. `--replies all` would train those as rewritten."


class Finished(NamedTuple):
    report: Report
    settings: Settings
    out: Path | None
    flagged: Path | None
    seconds: float


@contextlib.contextmanager
def showing_progress(name: str) -> Iterator[Callable[[Report, float], None]]:
    with progress_bar(TextColumn("{task.fields[rows]:,} rows"), TimeRemainingColumn()) as bar:
        task = bar.add_task(printable(name), total=None, rows=0)
        yield lambda report, share: bar.update(task, total=1, completed=share, rows=report.rows)


def as_json(run: Finished, errors: list[Finding]) -> dict[str, Any]:
    report, histogram = run.report, run.report.histogram
    lengths = {"min": histogram.min, "max": histogram.max, "mean": histogram.mean}
    return report.model_dump(mode="json") | {
        "first": {flag: [each._asdict() for each in rows] for flag, rows in report.first.items()},
        "lengths": lengths | {f"p{percent}": histogram.percentile(percent) for percent in _PERCENTS},
        "backend": report.backend,
        "device": report.device,
        "elapsed": round(run.seconds, 3),
        "settings": run.settings.model_dump(mode="json", exclude={"output"}),
        "out": str(run.out) if run.out and report.written else None,
        "errors": [each.model_dump(mode="json") for each in errors],
    }


def print_report(run: Finished, has_both_loaders: bool) -> None:
    report = run.report
    share = f" ({report.trained_tokens / report.tokens:.0%})" if report.tokens else ""
    print_prose(
        f"{counted(report.rows, 'row')}: {counted(report.examples, 'example')}, "
        f"{counted(report.tokens, 'token')}, {report.trained_tokens:,} trained{share}."
    )
    if report.judging:
        print_prose(report.judging + " `--method` chooses another use." * (run.settings.method == "auto"))
    if report.splitting:
        print_prose(f"{report.splitting} {_SPLIT if run.settings.replies == 'fewest' else ''}")
    if report.examples:
        _print_histogram(report.histogram, run.settings.limit)
    _print_flags(report, run.settings, has_both_loaders)
    if report.changes:
        _print_changes(report.changes, report.rows)
    typer.echo()
    for line in _closing(run):
        print_prose(line)


def _print_histogram(histogram: Histogram, limit: int | None) -> None:
    half, most, nearly_all = map(histogram.percentile, _PERCENTS)
    typer.echo(
        f"\nTokens per example: {histogram.min:,} to {histogram.max:,}, mean {histogram.mean:,.0f}, "
        f"50% within {half:,}, 90% within {most:,}, 99% within {nearly_all:,}."
    )
    bars = histogram.bars(_MOST_BARS)
    tallest, digits = max(bar.examples for bar in bars), len(f"{histogram.max:,}")
    for low, high, examples in bars:
        drawn = "█" * math.ceil(examples / tallest * _BAR_WIDTH)
        mark = f"  (the limit is {limit:,})" if limit and low <= limit + 1 <= high else ""
        typer.echo(f"  {low:>{digits},} to {high:>{digits},}  {drawn}{' ' * bool(drawn)}{examples:,}{mark}")


def _print_flags(report: Report, settings: Settings, has_both_loaders: bool) -> None:
    unchecked = {
        "too-long": "" if settings.limit else "Give --limit.",
        "other-loader": "" if has_both_loaders else "This source has only one.",
    }
    typer.echo()
    digits = len(f"{max(report.counts.values()):,}")
    for flag, label in FLAGS.items():
        count, first = report.counts[flag], report.first[flag]
        if not report.could_have(flag):
            continue
        if reason := unchecked.get(flag):
            print_prose(f"{'-':>{digits}}  {label}: not checked. {reason}")
            continue
        rows = f" [{flag}]: {_rows([each.row for each in first], count)}" if count else ""
        print_prose(f"{count:>{digits},}  {label}{rows}")
        if count:
            # These have unrelated reasons, so the first does not speak for the others.
            causes: dict[str, int] = {}
            for each in first if flag in ("unreadable", "failed", "unsuited", "doubtful") else first[:1]:
                causes.setdefault(" ".join(each.detail.split()), each.row)
            for cause, row in causes.items():
                print_prose(f"Row {row}: {cause}", digits + 4)
            print_prose(_remedy(flag, settings), digits + 4)


def _remedy(flag: Flag, settings: Settings) -> str:
    if flag in settings.left_out_unasked:
        way_back = f" `--keep {flag}` puts them back." if flag in KEEPABLE else ""
        return f"{REMEDIES[flag]} They are left out of the output.{way_back}"
    return "They are left out of the output." if flag in settings.drop else REMEDIES[flag]


def _print_changes(changes: Changes, rows: int) -> None:
    if not changes.rows:
        typer.echo(f"\nNone of {counted(rows, 'row')} changes.")
        return
    distinct = "more than " * changes.has_more_groups + counted(len(changes.groups), "distinct difference")
    verb = "changes" if changes.rows == 1 else "change"
    typer.echo(f"\n{changes.rows:,} of {counted(rows, 'row')} {verb}, with {distinct}.")
    for way, count in changes.ways.items():
        print_prose(f"{WAYS[way]}: {count:,}", 2)
    for group in changes.groups:
        _print_group(group)


def _print_group(group: RowGroup) -> None:
    example = group.example
    typer.echo()
    # The example stands for one row, so its own count gives way to the group's.
    _, _, place = wording.of_group(example).partition(", ")
    print_prose(f"{counted(group.rows, 'row')}, {place}")
    print_sides(example)
    print_prose(f"[{group.key}]: {_rows(group.first, group.rows)}", 2)


def _closing(run: Finished) -> Iterator[str]:
    report = run.report
    if run.out and report.written:
        yield f"Wrote {counted(report.written, 'example')} to {run.out}."
        if report.method and report.judging:
            yield f"Its columns: {', '.join(COLUMNS[report.method])}."
        if dropped := report.examples - report.written:
            yield f"Left out {counted(dropped, 'example')}, which the totals above include."
    if run.flagged:
        yield f"Listed the rows behind each count in {run.flagged}."
    if report.backend:
        yield (
            f"Took {run.seconds:,.1f} s with {report.backend} on {report.device}: "
            f"{counted(round(report.rows / run.seconds), 'row')} and "
            f"{counted(round(report.tokens / run.seconds), 'token')} a second."
        )
    yield from (f"Note: {note}" for note in report.notes)


def _rows(numbers: Sequence[int], count: int) -> str:
    more = f" and {count - len(numbers):,} more" if count > len(numbers) else ""
    return f"row{'s' * (count != 1)} {', '.join(map(str, numbers))}{more}"
