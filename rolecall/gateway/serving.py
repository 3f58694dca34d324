"""Starting a gateway, and stopping it gracefully."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
from aiohttp import web
lazy import uvloop

from rolecall.client.remote import Remote
from rolecall.errors import RolecallError
from rolecall.gateway import access
from rolecall.gateway.app import Gateway
from rolecall.gateway.recording import Recorder
from rolecall.gateway.reporting import Reporter
from rolecall.gateway.routes import Plan, Route

# Shorter than that of any server behind it, and longer than that of the usual proxies before it.
_SERVER_IDLE_SECONDS, _CLIENT_IDLE_SECONDS = 2, 620
_BUFFER_BYTES = 2**19


@dataclass(frozen=True)
class Settings:
    host: str
    port: int
    keys: Sequence[str] = field(repr=False)
    name: str
    workers: int
    timeout: float
    grace: float
    record: Path | None


def serve(
    plans: Sequence[Plan], settings: Settings, remote: Remote | None, announce: Callable[[str], None]
) -> None:
    """Until SIGINT or SIGTERM. `announce` is given the base URL once it listens."""
    if not settings.keys and not access.is_loopback(settings.host):
        raise RolecallError(f"Beyond loopback a gateway needs API keys. Set {access.KEYS_SETTING}.")
    with ExitStack() as stack:
        recorder = Recorder(settings.record) if settings.record else None
        if recorder:
            stack.callback(recorder.close)
        routes = [Route(plan, settings.workers) for plan in plans]
        for route in routes:
            stack.callback(route.stop)
            route.start()
        if remote:
            stack.callback(Reporter(remote, settings.name, routes).stop)
        gc.freeze()  # A full collection would walk every import's objects, while all streams wait.
        with asyncio.Runner(loop_factory=_new_loop) as runner:
            runner.run(_listen(routes, settings, recorder, announce))


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    return uvloop.new_event_loop()


async def _listen(
    routes: Sequence[Route], settings: Settings, recorder: Recorder | None, announce: Callable[[str], None]
) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_SERVER_IDLE_SECONDS),
        timeout=aiohttp.ClientTimeout(sock_connect=10, sock_read=settings.timeout),
        read_bufsize=_BUFFER_BYTES,
        cookie_jar=aiohttp.DummyCookieJar(),
    ) as session:
        gateway = Gateway(routes, settings.keys, session, recorder)
        runner = web.AppRunner(
            gateway.application(),
            access_log=None,
            read_bufsize=_BUFFER_BYTES,
            handler_cancellation=True,
            keepalive_timeout=_CLIENT_IDLE_SECONDS,
            shutdown_timeout=settings.grace + 1,
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, settings.host, settings.port, backlog=1024).start()
        except OSError as error:
            raise RolecallError(
                f"It cannot listen on {settings.host}, port {settings.port}: {error.strerror}."
            ) from None
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        announce(f"http://{host}:{runner.addresses[0][1]}/v1")
        await stop.wait()
        gateway.close_within(settings.grace)
        await runner.cleanup()
