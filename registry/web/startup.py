"""`rolecall web`, and `rolecall serve`, which adds the scheduler and a worker."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from django.conf import settings
from django.contrib.auth import get_user_model
from django.urls import reverse

from registry.base import sites
from registry.people.operations import accounts
from registry.runs.operations import tidying
from registry.versions.operations import imports
from registry.web import readiness, server
from rolecall.errors import FieldError, RolecallError
from rolecall.render import isolation
from rolecall.site import environment, schema, services, stopping
from rolecall.site.listening import Address, Started, address_of

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_TIDYINGS = 3600
_SECONDS_TO_STOP = 3


def serve(address: Address, stop: threading.Event, announce: Callable[[Started], None]) -> NoReturn:
    started = _prepare(address, setup_link=True)
    worker = _start_worker()
    server.start(address.listener)
    announce(replace(started, worker_pid=worker.pid))
    while not stop.wait(1):
        if worker.poll() is not None:
            logger.warning("The worker ended with status %s. Starting another.", worker.returncode)
            _stop_worker(worker)
            worker = _start_worker()
    _stop_worker(worker)
    stopping.exit_now()


def serve_web(
    address: Address, stop: threading.Event, setup_link: bool, announce: Callable[[Started], None]
) -> NoReturn:
    started = _prepare(address, setup_link)
    running = server.start(address.listener)
    announce(started)
    stop.wait()
    server.drain(running)
    stopping.exit_now()


def _start_worker() -> subprocess.Popen[bytes]:
    """The child of `serve`, which is a worker and the scheduler."""
    # -P keeps the current folder's files from shadowing modules. Its own session keeps Ctrl-C from
    # reaching it while it starts. Our standard output is for start-up lines alone.
    command = [sys.executable, "-P", "-m", "rolecall.cli.apps"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr, start_new_session=True)


def _stop_worker(worker: subprocess.Popen[bytes]) -> None:
    try:
        worker.communicate(timeout=_SECONDS_TO_STOP)  # Closing its input tells it to stop.
    except subprocess.TimeoutExpired:
        worker.kill()
        worker.wait()


def _prepare(address: Address, setup_link: bool) -> Started:
    with schema.migrated():
        importing = _import_first_model()
        key = accounts.issue_setup_key() if setup_link else None
        needs_account = not get_user_model().objects.exists()
        sites.compare_secret()
    isolation.enable()
    readiness.refresh()
    threading.Thread(target=_keep_scratch_empty, name="scratch", daemon=True).start()
    places = services.in_use()
    return Started(
        url=address.url,
        setup_url=address.url + reverse("registry:setup", args=[key]) if key else None,
        needs_account=needs_account,
        listening=address_of(address.listener),
        home=str(settings.ROLECALL_HOME),
        database=places["database"],
        storage=places["storage"],
        broker=environment.broker_name(),
        importing=importing,
    )


def _keep_scratch_empty() -> None:
    """Not a scheduled task, since a worker on another machine cannot reach this process's folder."""
    while True:
        try:
            tidying.empty_scratch()
        except OSError:
            logger.exception("The scratch folder could not be emptied")
        time.sleep(_SECONDS_BETWEEN_TIDYINGS)


def _import_first_model() -> str | None:
    model = environment.FIRST_MODEL.text
    if model.lower() == "none":
        return None
    try:
        return model if imports.import_first_model(model) else None
    except RolecallError as error:
        raise FieldError(f"{environment.FIRST_MODEL.name}: {error}") from None
