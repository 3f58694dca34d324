"""What a server uses to get its templates from a registry, and to go on when the registry is down."""

import os
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

import httpx

from rolecall.client.copies import Copy, DiskCache, Wanted, logger
from rolecall.client.folders import cache as disk
from rolecall.client.remote import RegistryError, Remote
from rolecall.errors import FieldError, LoadError, RolecallError
from rolecall.io.cache import location
from rolecall.template import Template

# These are answers, and not outages: a copy would hide a revoked token or a removed label.
_FINAL = (401, 403, 404)


@dataclass(frozen=True)
class Fetched:
    """`problem` says why this is only the last good copy. It is None if the registry confirmed it."""

    template: Template
    version: int
    problem: str | None = None

    @property
    def stale(self) -> bool:
        return self.problem is not None


class Client:
    """Safe to share between threads. Any number of processes may share its `cache` folder.

    `url`, `token` and `cache` default to ROLECALL_URL, ROLECALL_TOKEN and ROLECALL_CACHE. A request may take
    `timeout` seconds. For `max_age` seconds after asking, the client repeats what it got, and asks nothing.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        cache: str | os.PathLike[str] | None = None,
        timeout: float = 5,
        max_age: float = 0,
    ) -> None:
        if not (0 < timeout <= 86_400 and max_age >= 0):
            raise FieldError("timeout must be above 0 seconds and at most a day, and max_age 0 or more.")
        self._remote = Remote(url, token, httpx.Timeout(timeout))
        self._folder, self._max_age = location(cache), max_age
        self._followed: dict[Wanted, _Follower] = {}

    def get(self, name: str, label: str | None = None, version: int | None = None) -> Template:
        """The template that a label points at (`production` by default), or a version by its number.

        If the registry is down, or its bundle fails a check, this is the last good copy, with a warning.
        """
        return self.fetch(name, label, version).template

    def fetch(self, name: str, label: str | None = None, version: int | None = None) -> Fetched:
        """As `get`, with the version's number and whether the copy is stale."""
        wanted = Wanted.of(name, label, version)
        if wanted not in self._followed:
            self._followed.setdefault(wanted, _Follower(self._remote, wanted, self._folder))
        return self._followed[wanted].fetch(self._max_age)


class _Follower:
    """Follows one label or version."""

    def __init__(self, remote: Remote, wanted: Wanted, folder: Path) -> None:
        self._remote, self._wanted, self._cache = remote, wanted, DiskCache(folder, remote.url, wanted)
        self._lock = threading.Lock()
        self._good: Copy | None = None
        self._outcome: Fetched | RolecallError | None = None
        self._answered_at = 0.0

    def fetch(self, max_age: float) -> Fetched:
        """Threads that arrive during a request share its outcome, so a hang costs them one timeout in all."""
        arrived = time.monotonic()
        with self._lock:
            allowed = max_age if isinstance(self._outcome, Fetched) else 0
            if self._outcome is None or self._answered_at + allowed <= arrived:
                self._outcome = self._ask()
                self._answered_at = time.monotonic()
            if isinstance(self._outcome, RolecallError):
                raise self._outcome
            return self._outcome

    def _ask(self) -> Fetched | RolecallError:
        self._good = self._good or self._cache.read()
        try:
            self._good = self._current()
        except RolecallError as error:
            if self._good is None or (isinstance(error, RegistryError) and error.status in _FINAL):
                return error
            logger.warning("Using the last good copy of %s, v%s. %s", self._wanted, self._good.version, error)
            return Fetched(self._good.template, self._good.version, str(error))
        self._cache.keep(self._good)
        return Fetched(self._good.template, self._good.version)

    def _current(self) -> Copy:
        path, known = f"/templates/{self._wanted.name}/bundle", self._good.document if self._good else None
        document = self._remote.download(path, known, **self._wanted.query)
        if self._good and document.body == self._good.document.body:
            return replace(self._good, document=document)
        parsed = self._wanted.parse(document)
        # The tokenizer is asked for by its hash. The bundle's link could send the token elsewhere.
        digest = parsed.tokenizer.hash
        try:
            tokenizer = disk.kept(digest, self._cache.folder) or disk.fetch(digest, self._remote)
        except RegistryError as error:
            if error.status == httpx.codes.NOT_FOUND:
                raise LoadError(f"The bundle names a tokenizer that the registry lacks: {digest}.") from None
            raise
        return Copy.checked(document, parsed, tokenizer)
