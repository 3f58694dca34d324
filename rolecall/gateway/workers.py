"""One version's worker processes. They hold its tokenizer, and run all that a stranger could make slow."""

import asyncio
import dataclasses
import os
import pickle
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from rolecall import limits
from rolecall.errors import ConversationError, LimitError, RefusalError, RolecallError
from rolecall.gateway import request as requests
from rolecall.gateway.errors import ApiError
from rolecall.gateway.prompts import Prompt, Prompter
from rolecall.io.pool import Pool
from rolecall.io.processes import call_of, limit_errors, limit_memory, send_to_parent
from rolecall.runs.models.schemas import Fit, Schemas
from rolecall.template import Template
from rolecall.tokens.snapshot import Snapshot

_Hear = Callable[[Any], object]

_QUICK_SECONDS = 0.2
_MOST_SLOW = 4
_RENDERS = 4  # of one request, at most
_NICENESS = 19
_LONG = 8000  # tokens
_GREETING = b'{"messages": [{"role": "user", "content": "Hi"}]}'

_prompter: Prompter  # Set in a worker only.


class Workers:
    """A render that is not quick is begun again in a slow worker, where it holds up only its like."""

    def __init__(self, template: Template, count: int) -> None:
        """Returns once a worker is ready."""
        snapshots = {template.loader: Snapshot.of(template.snapshot.read())}
        sent = pickle.dumps((dataclasses.replace(template, snapshots=snapshots), template.reply_format))
        quick = min(_QUICK_SECONDS, limits.RENDER_TIME.value)
        self._quick = _Lane(count, partial(_prepare, sent, quick, 0), quick)
        self._slow = _Lane(
            1, partial(_prepare, sent, limits.RENDER_TIME.value, _NICENESS), limits.RENDER_TIME.value
        )
        try:
            self._quick.call(int)
        except RolecallError:
            self.close()
            raise

    @asynccontextmanager
    async def prompt(self, body: bytes) -> AsyncIterator[tuple[Prompt, asyncio.Task[list[str]]]]:
        """Also gives the task of its account. A long prompt's goes on while the server reads that prompt."""
        loop = asyncio.get_running_loop()
        prompt: asyncio.Future[Prompt] = loop.create_future()

        def take(given: Prompt) -> None:
            if not prompt.done():
                prompt.set_result(given)

        run = self._run(_prompt, body, hear=lambda given: loop.call_soon_threadsafe(take, given))
        account = asyncio.create_task(run)
        either: list[asyncio.Future[Any]] = [prompt, account]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if account.done():
                account.result()
            yield prompt.result(), account
        finally:
            account.cancel()

    async def fit(self, schema: Any, arguments: dict[str, Any]) -> Fit:
        return await self._run(_fit, schema, arguments)

    def close(self) -> None:
        self._quick.close()
        self._slow.close()

    async def _run[Result](self, function: Callable[..., Result], *args: Any, hear: _Hear = id) -> Result:
        with suppress(LimitError):
            return await self._quick.run(function, args, hear)
        if self._slow.waiting >= _MOST_SLOW:
            raise ApiError(
                503, "too_many_slow_renders", "This request is slow to render, and others like it wait."
            )
        try:
            return await self._slow.run(function, args, hear)
        except LimitError as error:
            raise ApiError(400, "limit_exceeded", str(error)) from None


class _Lane:
    """Its processes start with its first call."""

    def __init__(self, size: int, prepare: Callable[[], None], seconds: float) -> None:
        self._start, self._seconds = partial(Pool, size, prepare), _RENDERS * seconds + 1
        self._threads, self._lock = ThreadPoolExecutor(size), threading.Lock()
        self._pool: Pool | None = None
        self.waiting = 0

    async def run[Result](
        self, function: Callable[..., Result], args: tuple[Any, ...], hear: _Hear
    ) -> Result:
        self.waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._threads, self.call, function, args, hear
            )
        finally:
            self.waiting -= 1

    def call[Result](
        self, function: Callable[..., Result], args: tuple[Any, ...] = (), hear: _Hear = id
    ) -> Result:
        """`hear` is given what the worker sends before its result."""
        with self._lock:
            pool = self._pool = self._pool or self._start()
        with (
            limit_errors(limits.RENDER_TIME, limits.RENDER_MEMORY, "The template crashed its process"),
            pool.call(call_of(function, args, self._seconds)) as child,
        ):
            result: Result = child.result()
            while not child.is_free:
                hear(result)
                result = child.result()
        return result

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            if self._pool:
                self._pool.close()


def _prepare(sent: bytes, seconds: float, niceness: int) -> None:
    global _prompter
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    template, vars(template)["reply_format"] = pickle.loads(sent)
    _prompter = Prompter(template)
    with suppress(RolecallError, ApiError):  # It loads the tokenizers.
        _prompter.prompt(requests.read(_GREETING))
    limit_memory(limits.RENDER_MEMORY)
    os.environ[limits.RENDER_TIME.setting] = str(seconds)
    if niceness and hasattr(os, "nice"):
        os.nice(niceness)


def _prompt(body: bytes) -> list[str]:
    try:
        prompt, account = _prompter.prompt(requests.decode(body))
        counted = account() if prompt.size < _LONG else None
        send_to_parent(prompt)
        return account() if counted is None else counted
    except LimitError as error:
        if error.message == limits.RENDER_TIME.error().message:
            raise
        raise ApiError(400, "limit_exceeded", str(error)) from None
    except ConversationError as error:
        raise ApiError(400, "invalid_value", str(error)) from None
    except RolecallError as error:
        code = "template_refused" if isinstance(error, RefusalError) else "template_failed"
        raise ApiError(400, code, str(error), "messages") from None


def _fit(schema: Any, arguments: dict[str, Any]) -> Fit:
    return Schemas().fit(schema, arguments)
