"""The lease under which a worker holds a row: a run, a shard, a webhook delivery or an email.

A task claims its row by writing a random key to it, and renews the row's deadline while it works. Every
write checks the key. The sweeper takes back a row whose deadline has passed, so its worker can write no more.
"""

import contextlib
import logging
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar, Self

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from registry.base import locks, outages
from registry.models import Run, ShardRun
from registry.models.outgoing import Outgoing

logger = logging.getLogger(__name__)


_in_use: set[BaseLease[Any]] = set()


class LeaseLostError(Exception):
    """The row now belongs to another worker, or its work has ended."""


@dataclass(frozen=True)
class BaseLease[Row: Run | ShardRun | Outgoing]:
    row: Row

    # The names of the row's columns.
    DEADLINE: ClassVar[str] = "lease_expires_at"
    ATTEMPTS: ClassVar[str] = "attempts"

    @classmethod
    def claim(cls, waiting: QuerySet[Row], **columns: Any) -> Self | None:
        """`waiting` has at most one row. A message that is delivered twice gets None the second time."""
        key, attempt = uuid.uuid4(), {cls.ATTEMPTS: F(cls.ATTEMPTS) + 1}

        @outages.retry_on_outage
        def take() -> Row | None:
            waiting.filter(lease=None).update(lease=key, **{cls.DEADLINE: expiry()}, **attempt, **columns)
            return waiting.filter(lease=key).first()

        return cls(row) if (row := take()) else None

    @classmethod
    def take_back_expired(cls, rows: QuerySet[Row]) -> None:
        expired = rows.exclude(lease=None).filter(**{f"{cls.DEADLINE}__lte": timezone.now()})
        for pk in list(expired.values_list("pk", flat=True)):
            with transaction.atomic():
                if not outages.is_recent() and (row := locks.unless_held(expired.filter(pk=pk)).first()):
                    cls(row).take_back()

    def take_back(self) -> None:
        """Its worker was lost, and the attempt counts."""
        self._held().update(lease=None)

    def release(self, **columns: Any) -> None:
        """Hand the row back for the next sweep. That uses no attempt."""
        waiting = {self.DEADLINE: timezone.now(), self.ATTEMPTS: F(self.ATTEMPTS) - 1}
        self._held().update(lease=None, **waiting, **columns)

    @outages.retry_on_outage
    def renew(self) -> None:
        self._write(**{self.DEADLINE: expiry()})

    @contextlib.contextmanager
    def renewed(self) -> Iterator[None]:
        """A thread renews the lease until the block ends."""
        done = threading.Event()
        heartbeat = threading.Thread(target=self._renew_until, args=[done], daemon=True)
        _in_use.add(self)
        heartbeat.start()
        try:
            yield
        finally:
            done.set()
            heartbeat.join()
            _in_use.discard(self)

    def _renew_until(self, done: threading.Event) -> None:
        while not done.wait(settings.ROLECALL_LEASE_SECONDS / 4):
            try:
                self.renew()
            except LeaseLostError:
                return
            except Error as error:
                logger.warning(
                    "Could not renew the lease of %s %s: %s", type(self.row).__name__, self.row.pk, error
                )
            finally:
                connection.close()

    def _write(self, **columns: Any) -> None:
        if not self._held().update(**columns):
            raise LeaseLostError

    def _held(self) -> QuerySet[Any]:
        return type(self.row)._default_manager.filter(pk=self.row.pk, lease=self.row.lease)


def release_all() -> None:
    """As this process stops."""
    for lease in list(_in_use):
        lease.release()


def expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.ROLECALL_LEASE_SECONDS)
