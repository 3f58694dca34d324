"""The life of an email or a delivery: due, leased to one worker, then sent, due again later, or failed.

Each webhook's deliveries, and all emails, go one at a time and oldest first. So a receiver that hangs
takes only one of a worker's threads.
"""

from datetime import datetime, timedelta
from typing import Any, Self

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from registry.base import broker, leases, locks, outages
from registry.models.outgoing import Outgoing

# The seconds before each try after the first.
BACKOFF = (5, 30, 5 * 60, 30 * 60, 2 * 3600, 5 * 3600, 10 * 3600)
TRIES = len(BACKOFF) + 1


class Lease[Row: Outgoing](leases.BaseLease[Row]):
    DEADLINE, ATTEMPTS = "due_at", "tries"

    @classmethod
    @transaction.atomic
    def claim_oldest(cls, rows: QuerySet[Row]) -> Self | None:
        """None if none of these is due, or a worker is sending one."""
        locks.advisory("outbox")
        if rows.exclude(lease=None).exists():
            return None
        due(rows).filter(tries__gte=TRIES).update(state=Outgoing.State.FAILED, due_at=None)
        oldest = due(rows).order_by("pk").first()
        return cls.claim(rows.filter(pk=oldest.pk), queued_at=None) if oldest else None

    def succeed(self) -> None:
        self._settle(Outgoing.State.SENT)

    def give_up(self) -> None:
        self._settle(Outgoing.State.FAILED)

    def retry_later(self) -> None:
        if (tries := self.row.tries) >= TRIES:
            self.give_up()
        else:
            self._settle(Outgoing.State.PENDING, timezone.now() + timedelta(seconds=BACKOFF[tries - 1]))

    @outages.retry_on_outage
    def _settle(self, state: str, due_at: datetime | None = None) -> None:
        self._held().update(state=state, due_at=due_at, lease=None)


def due[Row: Outgoing](rows: QuerySet[Row]) -> QuerySet[Row]:
    return rows.filter(due_at__lte=timezone.now(), lease=None)


def unannounced[Row: Outgoing](rows: QuerySet[Row]) -> QuerySet[Row]:
    """Those that are due, and whose message is not yet sent or must have been lost."""
    recent = timezone.now() - timedelta(seconds=settings.ROLECALL_LEASE_SECONDS)
    return due(rows).exclude(queued_at__gt=recent)


def announce(waiting: QuerySet[Any], message: broker.Message) -> bool:
    """Queue the task for these. False when the broker does not answer, which leaves them to the sweep."""
    if not waiting.exists():
        return True
    if not broker.send(message):
        return False
    waiting.update(queued_at=timezone.now())
    return True
