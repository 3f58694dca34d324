"""Reading a dataset's rows back. Only the shards that hold them are read."""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate, groupby
from typing import Any

from registry.base import storage
from registry.base.errors import OperationError
from registry.models import Dataset, Shard
from rolecall.runs.rows import Judged, Row, read_judged, read_shard


def rows(dataset: Dataset, numbers: Iterable[int]) -> dict[int, Judged]:
    """With all their answers, to be shown. A number that no row has is left out."""
    shards, wanted = _shards(dataset), set(numbers)
    lasts = [shard.last for shard in shards]
    places = sorted({bisect_left(lasts, number) for number in wanted} - {len(shards)})
    found = (each for place in places for each in read_judged(storage.read(shards[place].key)))
    return {each.row.number: each for each in found if each.row.number in wanted}


def judgement(found: Judged) -> dict[str, Any]:
    """What pages and the API give beside a row's body."""
    label = {"good": True, "bad": False}.get(found.kind)
    return {"label": label, "rejected": found.rejected.body if found.rejected else None}


def sample(dataset: Dataset, count: int, seed: int) -> list[Row]:
    """Every row is as likely as any other, and a seed always gives the same ones, in input order."""
    shards = _shards(dataset)
    starts = [0, *accumulate(shard.rows for shard in shards)]
    chosen = sorted(random.Random(seed).sample(range(starts[-1]), min(count, starts[-1])))
    found: list[Row] = []
    for place, indices in groupby(chosen, lambda index: bisect_right(starts, index) - 1):
        held = read_shard(storage.read(shards[place].key))
        found += [held[index - starts[place]] for index in indices]
    return found


def _shards(dataset: Dataset) -> list[Shard]:
    require_kept(dataset)
    shards = list(dataset.shards.order_by("number"))
    if not shards:
        raise OperationError(f"The dataset {dataset} has not been split into shards yet.")
    return shards


def require_kept(dataset: Dataset | None) -> None:
    if dataset and dataset.deleted_at:
        raise OperationError(f"The dataset {dataset} was deleted, and its rows with it.")
