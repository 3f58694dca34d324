"""The commands' only way into the apps. Each function starts Django first, since models need that."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from rolecall import site
from rolecall.site import environment, listening, stopping

if TYPE_CHECKING:
    from registry.backups.manifest import Manifest
    from rolecall.tokens.snapshot import Loader


def serve(host: str, port: int, announce: Callable[[listening.Started], None]) -> NoReturn:
    stop, address = stopping.on_signals(), listening.listen(host, port)
    _start_django()
    from registry.web import startup

    startup.serve(address, stop, announce)


def serve_web(
    host: str, port: int, setup_link: bool, announce: Callable[[listening.Started], None]
) -> NoReturn:
    stop, address = stopping.on_signals(), listening.listen(host, port)
    _start_django()
    from registry.web import startup

    startup.serve_web(address, stop, setup_link, announce)


def schedule(on_ready: Callable[[], None]) -> NoReturn:
    stop = stopping.on_signals()
    _start_django()
    from workers import beat

    beat.run(stop, on_ready)


def work(on_ready: Callable[[], None], queues: Sequence[str]) -> NoReturn:
    stop = stopping.on_signals()
    _start_django()
    from workers import worker

    worker.work(stop, on_ready, queues)


def _work_for_serve() -> NoReturn:
    """`serve` holds this process's standard input open. However `serve` ends, that pipe closes."""
    stop = stopping.on_signals()

    def stop_at_end_of_input() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    threading.Thread(target=stop_at_end_of_input, daemon=True).start()
    _start_django()
    from workers import beat, worker

    beat.start()
    worker.work(stop, lambda: None, environment.QUEUES)


def play(
    source: str | None,
    loader: Loader | None,
    file: Path | None,
    ports: Sequence[int],
    announce: Callable[[str, str], None],
) -> NoReturn:
    import rolecall
    from rolecall.formats import bare
    from rolecall.render import isolation

    listener = listening.on_loopback(ports)
    isolation.enable(processes=3)  # So that a check holds up neither the tokens nor their outline.
    isolation.start_early()
    model = (
        bare.base()
        if source is None
        else rolecall.load(source, loader=loader)
        if loader
        else rolecall.load(source)
    )
    site.start_django_to_play()
    from playground.local import serving

    stop = stopping.on_signals()
    tokens = serving.start(listener, source or "No tokenizer", model, file)
    link, single_use_link = (f"http://{listening.address_of(listener)}/?token={each}" for each in tokens)
    threading.Thread(target=announce, args=(link, single_use_link), daemon=True).start()
    stop.wait()
    stopping.exit_now()


def back_up(file: Path, allow_missing: bool) -> Manifest:
    _start_django()
    from registry.backups import writing

    return writing.back_up(file, allow_missing)


def restore(file: Path, take_storage: bool) -> Manifest:
    _start_django()
    from registry.backups import restoring

    return restoring.restore(file, take_storage)


def _start_django() -> None:
    environment.validate()
    site.start_django()


if __name__ == "__main__":
    _work_for_serve()
