"""Sends a gateway's counts to its registry."""

import logging
import secrets
import threading
from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from rolecall.client.remote import RegistryError, Remote
from rolecall.gateway import report
from rolecall.gateway.routes import Route

logger = logging.getLogger(__package__)


class _Taken(BaseModel):
    id: int


class Reporter:
    """Counts are totals, so a report that is lost or sent twice changes nothing."""

    def __init__(self, remote: Remote, name: str, routes: Sequence[Route]) -> None:
        self._remote, self._name, self._key = remote, name, secrets.token_hex(16)
        self._routes = [route for route in routes if route.plan.label]
        self._woken, self._is_stopping, self._has_warned = threading.Event(), False, False
        for route in self._routes:
            route.changed = self._woken.set
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._is_stopping = True
        self._woken.set()
        self._thread.join(report.SECONDS / 2)

    def _run(self) -> None:
        while not self._is_stopping:
            self._send()
            self._woken.wait(report.SECONDS)
            self._woken.clear()
        self._send()

    def _send(self) -> None:
        versions = [each for route in self._routes for each in _versions(route)]
        sent = report.GatewayReport(
            key=self._key, name=self._name, is_stopping=self._is_stopping, versions=versions
        )
        try:
            self._remote.post(_Taken, "/gateways", **sent.model_dump())
        except RegistryError as error:
            if error.status in (400, 403, 404) and not self._has_warned:  # Routes tell of an outage.
                self._has_warned = True
                logger.warning("The registry takes no counts from this gateway. %s", error)


def _versions(route: Route) -> Iterator[report.ServedVersion]:
    current = route.served.version if route.served else route.fetched.version
    state: report.State = (
        "no-server"
        if route.server is None
        else "release-refused"
        if "release" in route.problems
        else "serving"
    )
    for version, counts in ({current: Counter[str]()} | dict(route.counts)).items():
        yield report.ServedVersion(
            template=route.plan.name,
            label=route.plan.label or "",
            version=version,
            state=state if version == current else "retired",
            counts=report.Counts(**dict(counts)),
        )
