"""Running shards on several cores."""

import contextlib
import dataclasses
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from rolecall.errors import RolecallError
from rolecall.io.pool import Pool
from rolecall.io.processes import CrashError, call_of
from rolecall.render import isolation
from rolecall.runs.datasets import other_loader
from rolecall.runs.datasets.runner import ShardResult, ShardRunner
from rolecall.runs.datasets.settings import Settings
from rolecall.template import Template
from rolecall.tokens.snapshot import Snapshot

_ONE_THREAD = {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": "1", "FASTOKENS_BPE_THREADS": "1"}


class Work(NamedTuple):
    template: Template
    settings: Settings
    against: Template | None
    isolated: bool


_work: Work  # Set in a child only.


def results_of(work: Work, shards: Iterator[bytes], count: int) -> Iterator[ShardResult]:
    """In order, from `count` processes. They end when this is closed."""
    sent = work._replace(
        template=_portable(work.template, other_loader.differing(work.template)),
        against=work.against and _portable(work.against),
    )
    with (
        ThreadPoolExecutor(count) as threads,
        contextlib.closing(Pool(count, partial(_prepare, sent))) as pool,
    ):
        submitted = (threads.submit(_result_of, pool, data) for data in shards)
        # Only so many shards may overtake a slow one, since their results wait in memory.
        pending = deque(islice(submitted, 2 * count))
        while pending:
            result = pending.popleft().result()
            pending.extend(islice(submitted, 1))
            yield result


def _result_of(pool: Pool, data: bytes) -> ShardResult:
    try:
        with pool.call(call_of(_run, (data,))) as child:
            result: ShardResult = child.result()
    except CrashError, MemoryError:
        raise RolecallError(
            "A process of the run ended before its work was done. If memory ran out, use fewer jobs."
        ) from None
    return result


def _portable(template: Template, other: Template | None = None) -> Template:
    """With just the tokenizers that the run needs, as bytes, so that no process builds or fetches one."""
    snapshots = {each.loader: Snapshot.of(each.snapshot.read()) for each in (template, other) if each}
    return dataclasses.replace(template, snapshots=snapshots)


def _prepare(work: Work) -> None:
    global _work
    _work = work
    os.environ.update(_ONE_THREAD)
    if work.isolated:
        isolation.enable(processes=1)


@cache
def _runner() -> ShardRunner:
    """Built in the first call and not in `_prepare`, so that its errors reach the parent."""
    return ShardRunner(_work.template, _work.settings, _work.against)


def _run(data: bytes) -> ShardResult:
    return _runner().run(data)
