"""Timing work in this process, for `benchmarks.growth`."""

import gc
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.test import Client

from registry.models import User

TRIES = 5
ENOUGH_MS = 600

Costs = dict[str, float]
Timers = dict[str, Callable[[], float]]  # Each does its work once, and gives the milliseconds.
Growth = Iterator[tuple[str, Costs, Costs]]  # What grew, with the costs before and after


def cost(work: Callable[[], object]) -> float:
    """The least milliseconds of CPU time. Slow work gets fewer tries."""
    tries: list[float] = []
    while len(tries) < TRIES and sum(tries) < ENOUGH_MS:
        tries.append(timed(work))
    return min(tries)


def timed(work: Callable[[], object]) -> float:
    gc.disable()  # When a collection falls is chance.
    start = time.process_time()
    work()
    milliseconds = (time.process_time() - start) * 1000
    gc.enable()
    return milliseconds


def turn_about(usual: Timers, large: Timers) -> tuple[Costs, Costs]:
    """Of each work, the pair of tries with the median ratio. A shared machine's speed drifts by half."""
    before, after = {}, {}
    for name in usual:
        pairs = [(usual[name](), large[name]()) for _ in range(TRIES)]
        before[name], after[name] = sorted(pairs, key=lambda pair: pair[1] / pair[0])[TRIES // 2]
    return before, after


@contextmanager
def undone() -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class Admin:
    def __init__(self) -> None:
        self.user, self._client = User.objects.create_superuser("admin"), Client(HTTP_HOST="localhost")
        self._client.force_login(self.user)

    def get(self, path: str) -> None:
        if (status := self._client.get(path).status_code) != 200:
            sys.exit(f"{path} answered {status}.")

    def preview(self, name: str, **state: object) -> None:
        path = f"/playground/{name}/versions/1/preview/"
        answer = self._client.post(path, json.dumps(state), "application/json")
        if b'<h2 id="count"' not in answer.content or b"notice error" in answer.content:
            sys.exit(f"The token view failed: {answer.content[:500]!r}")
