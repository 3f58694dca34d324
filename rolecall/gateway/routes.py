"""Each served template: the version that it is on, and the server that it is proven for."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import httpx

from rolecall.client.client import Fetched
from rolecall.errors import RolecallError, ServerError
from rolecall.gateway import servers
from rolecall.gateway.errors import ApiError
from rolecall.gateway.servers import Server, UnfitError
from rolecall.gateway.vocabulary import Proof
from rolecall.gateway.workers import Workers
from rolecall.servers.connection import Connection, KeyRefusedError
from rolecall.template import replying

POLL_SECONDS = 2
_PROOF_SECONDS = 120

logger = logging.getLogger(__package__)


@dataclass(frozen=True)
class Plan:
    """One template and its server. Outside a registry there is no `label`, and the version is 0."""

    name: str
    label: str | None
    fetch: Callable[[], Fetched]
    url: str
    model: str | None = None
    api_key: str | None = field(default=None, repr=False)

    @property
    def id(self) -> str:
        return f"{self.name}@{self.label}" if self.label else self.name


class Served:
    """One version, ready to answer. A request that has it keeps it to its end."""

    def __init__(
        self, plan: Plan, fetched: Fetched, proof: Proof, workers: int, counts: Counter[str]
    ) -> None:
        self.template, self.version, self.proof, self.counts = (
            fetched.template,
            fetched.version,
            proof,
            counts,
        )
        template, form = self.template, self.template.reply_format
        self.fingerprint = f"{plan.name}{f':v{self.version}' * bool(self.version)}:{template.digest}"
        self.with_calls = replying.language_of(template)
        # With no tools, a reply that looks like a call is text.
        self.without_calls = replying.language_of(template, form.model_copy(update={"calls": None}))
        _ = template.vocabulary.ids_by_piece  # Built now, and not in the middle of a stream.
        self.workers, self.requests = Workers(template, workers), 0


class Route:
    """Two threads keep it current, so that neither a registry nor a server that hangs delays the other."""

    def __init__(self, plan: Plan, workers: int) -> None:
        self.plan, self._workers = plan, workers
        self._http = httpx.Client(trust_env=False)
        self._connect = partial(Connection, plan.url, plan.api_key, self._http, _PROOF_SECONDS)
        self._connect()  # It refuses a malformed address.
        self.fetched = plan.fetch()
        self.served: Served | None = None
        self.server: Server | None = None
        self.counts: dict[int, Counter[str]] = {}
        self.problems: dict[str, str] = {}
        self.changed: Callable[[], None] = lambda: None
        self._next: tuple[Fetched, Proof] | None = None
        self._retired: list[Served] = []
        self._woken, self._stopped = threading.Event(), threading.Event()

    def start(self) -> None:
        """A server that is not up yet is waited for. One that can never serve this template is an error."""
        try:
            self._check_server()
        except UnfitError, KeyRefusedError:
            raise
        except ServerError as error:
            self._note("server", error)
        self._note("registry", self.fetched.problem)
        for loop in (self._watch_server, self._follow_label)[: 1 + bool(self.plan.label)]:
            threading.Thread(target=loop, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()
        for served in filter(None, (*self._retired, self.served)):
            served.workers.close()

    def current(self) -> tuple[Served, Server]:
        served, server = self.served, self.server
        if served is None or server is None:
            reason = (
                self.problems.get("server") or self.problems.get("release") or "Its server is being checked."
            )
            raise ApiError(503, "not_ready", f"{self.plan.id} cannot be served now. {reason}")
        return served, server

    def doubt(self, is_gone: bool) -> None:
        """After a failed request. What comes back at a server's address may be another model."""
        if is_gone:
            self.server = None
        self._woken.set()

    def _follow_label(self) -> None:
        while not self._stopped.wait(POLL_SECONDS):
            try:
                fetched = self.plan.fetch()
            except RolecallError as error:
                self._note("registry", error)
                continue
            self._note("registry", fetched.problem)
            is_new, self.fetched = _identity(fetched) != _identity(self.fetched), fetched
            if is_new:
                self._woken.set()

    def _watch_server(self) -> None:
        while True:
            self._woken.wait(POLL_SECONDS)
            self._woken.clear()
            if self._stopped.is_set():
                return
            for served in [each for each in self._retired if not each.requests]:
                self._retired.remove(served)
                served.workers.close()
            try:
                self._check_server()
            except (RolecallError, OSError) as error:
                self._note("server" if self.server is None else "release", error)

    def _check_server(self) -> None:
        """A version that fails its proof is not served, and the one before it goes on if it still passes."""
        connection, fetched, server = self._connect(), self.fetched, None
        is_released = self.served is None or _identity(self.served) != _identity(fetched)
        try:
            server = servers.detect(connection, self.plan.model, self.plan.api_key)
            if self.served:
                (self.served.proof.renew if server == self.server else self.served.proof.make)(
                    server, connection
                )
                self.server = server
                self._note("server", None)
        except ServerError:
            self.server = None
            if server is None or not is_released:
                raise
        if is_released:
            self._release(fetched, server, connection)
        self._note("release", None)

    def _release(self, fetched: Fetched, server: Server, connection: Connection) -> None:
        if self._next is None or _identity(self._next[0]) != _identity(fetched):
            self._next = fetched, Proof(fetched.template)
        proof = self._next[1]
        proof.make(server, connection)
        counts = self.counts.setdefault(fetched.version, Counter())
        served = Served(self.plan, fetched, proof, self._workers, counts)
        self._retired += filter(None, [self.served])
        self.served, self.server = served, server
        self._note("server", None)
        version = f"v{served.version}, " * bool(served.version)
        logger.info(
            "Serving %s (%s%s) on %s at %s.",
            self.plan.id,
            version,
            served.template.digest,
            server.kind,
            server.root,
        )
        self.changed()

    def _note(self, subject: str, problem: object) -> None:
        """Each is logged once, and not at every poll."""
        said, before = str(problem or ""), self.problems.get(subject, "")
        if said == before:
            return
        self.problems = {key: each for key, each in (self.problems | {subject: said}).items() if each}
        if said:
            logger.warning("%s: %s%s", self.plan.id, _CONSEQUENCES[subject], said)
        elif subject != "release":
            logger.info("%s: The %s answers again.", self.plan.id, subject)
        self.changed()


_CONSEQUENCES = {
    "server": "Not serving. ",
    "release": "The label's version is not served, and the one before it goes on. ",
    "registry": "Going on with the last good copy. ",
}


def _identity(of: Fetched | Served) -> tuple[int, str]:
    return of.version, of.template.digest
