"""A person at the playground's page, with the timers of its preview.js and reports.js."""

import asyncio
import json
import math
import random
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.connection import Client

_SCRIPTS = Path(__file__).parent.parent / "playground/static/playground/js"
# 52 words a minute. The gaps between real keys are skewed, so they are drawn from a lognormal.
MEAN_GAP, SPREAD = 0.23, 0.5

State = dict[str, Any]


def gap(chance: random.Random) -> float:
    return chance.lognormvariate(math.log(MEAN_GAP) - SPREAD**2 / 2, SPREAD)


def _constant(script: str, name: str) -> int:
    return int(re.findall(rf"const {name} = (\d+);", (_SCRIPTS / script).read_text())[0])


PATIENCE, CROWDED = (_constant("preview.js", name) / 1000 for name in ("PATIENCE_MS", "CROWDED_MS"))
REPORT_PAUSE, RETRY = (_constant("reports.js", name) / 1000 for name in ("PAUSE_MS", "RETRY_MS"))
MOST_OUT = _constant("preview.js", "MOST_OUT")


@dataclass
class Typist:
    """`state_after` gives the page's state after a number of keys."""

    client: Client
    address: str
    state_after: Callable[[int], State]
    chance: random.Random
    keys: int = 0
    seconds: list[float] = field(default_factory=list)  # of each token view
    failures: list[bytes] = field(default_factory=list)
    checks: int = 0

    def __post_init__(self) -> None:
        self._on_screen: list[str] = []
        self._timer: asyncio.TimerHandle | None = None
        self._report_timer: asyncio.TimerHandle | None = None
        self._out: set[asyncio.Task[None]] = set()
        self._outline: asyncio.Task[object] | None = None
        self._outlined = 0  # the number of keys that the last outline was asked for
        self._check: asyncio.Task[None] | None = None
        self._sent: float | None = None  # when the one request whose reply is wanted went out
        self._checked: object = None
        self._typing = False

    async def open(self) -> None:
        """The first token view and findings, as when the page loads."""
        await self._preview(0)
        while self._checked is None:
            await self._findings()
        self.seconds.clear()
        self.checks = 0

    async def type_for(self, seconds: float) -> None:
        end, self._typing = time.monotonic() + seconds, True
        while time.monotonic() < end:
            await asyncio.sleep(gap(self.chance))
            self.keys += 1
            if self._report_timer:
                self._report_timer.cancel()
            self._schedule(0)
        self._typing = False
        await asyncio.gather(*self._out, *filter(None, [self._check, self._outline]))
        self.client.close()

    def _schedule(self, delay: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(delay, self._send)

    def _send(self) -> None:
        if not self._typing:
            return
        if self._sent and (patience := self._sent + PATIENCE - time.monotonic()) > 0:
            self._schedule(patience)
        elif sum(not task.done() for task in self._out) >= MOST_OUT:
            self._schedule(CROWDED)
        else:
            self._sent = time.monotonic()
            self._out = {task for task in self._out if not task.done() or task.result()}
            self._out.add(asyncio.create_task(self._preview(self._sent)))

    async def _preview(self, sent: float) -> None:
        keys, start = self.keys, time.perf_counter()
        state = self.state_after(keys) | {"on_screen": self._on_screen}
        answer = await self.client.ask(f"{self.address}preview/", json.dumps(state).encode())
        self.seconds.append(time.perf_counter() - start)
        if answer.body.startswith(b'<div class="chunk"'):
            self._on_screen = re.findall('data-key="([0-9a-f]*)"', answer.body.decode())
        else:
            self.failures.append(answer.body[:300])
        if sent == self._sent:
            self._sent = None
            if answer.status == 429:
                self._schedule(PATIENCE)
            elif keys == self.keys:
                self._ask_later(REPORT_PAUSE)
            else:
                self._schedule(0)

    def _ask_later(self, delay: float) -> None:
        if self._report_timer:
            self._report_timer.cancel()
        self._report_timer = asyncio.get_running_loop().call_later(delay, self._ask_if_due)

    def _ask_if_due(self) -> None:
        if self._typing and self._outlined != self.keys and (self._outline is None or self._outline.done()):
            self._outlined, state = self.keys, json.dumps(self.state_after(self.keys)).encode()
            self._outline = asyncio.create_task(self.client.ask(f"{self.address}details/", state))
        is_due = self._checked != self.state_after(self.keys)["edits"]
        if self._typing and is_due and (self._check is None or self._check.done()):
            self._check = asyncio.create_task(self._findings())

    async def _findings(self) -> None:
        edits = self.state_after(self.keys)["edits"]
        answer = await self.client.ask(f"{self.address}findings/", json.dumps({"edits": edits}).encode())
        if answer.status >= 500:
            sys.exit(f"The findings failed: {answer.body[:300]!r}")
        is_busy = answer.status == 429 or json.loads(answer.body).get("busy")
        if not is_busy:
            self._checked, self.checks = edits, self.checks + 1
        self._ask_later(RETRY if is_busy else REPORT_PAUSE)
