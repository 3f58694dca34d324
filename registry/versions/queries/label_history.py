"""What a label has pointed at, for the page and the API."""

from datetime import UTC, date, datetime, time

from django.db.models import Max, QuerySet

from registry.base.errors import OperationError
from registry.models import LabelMove, Template, Version


def moves(template: Template, name: str) -> QuerySet[LabelMove]:
    """The newest first."""
    found = template.label_moves.filter(name=name).order_by("-pk")
    return found.select_related("before", "after", "author", "change")


def at(template: Template, name: str, moment: datetime) -> LabelMove | None:
    """The move in force at that moment. None before the first, and its `after` is empty once removed."""
    return moves(template, name).filter(created_at__lte=moment).first()


def held(template: Template, name: str) -> list[int]:
    """The numbers of the versions that it has pointed at, the most recent first."""
    found = template.label_moves.filter(name=name).exclude(after=None).values("after__number")
    return [row["after__number"] for row in found.annotate(last=Max("pk")).order_by("-last")]


def before(current: Version, name: str) -> int | None:
    """The number of the version that `current` replaced, other than by a rollback."""
    arrivals = moves(current.template, name).filter(after=current).exclude(kind=LabelMove.Kind.ROLLBACK)
    return arrivals.values_list("before__number", flat=True).first()


def parse_moment(text: str) -> datetime:
    """ISO 8601, in UTC unless it names an offset. A day or a whole second stands for its end."""
    try:
        moment = _parse(text.strip().upper())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        raise OperationError(
            f"{text[:60]!r} is not a time. Write it as 2026-03-17 or 2026-03-17T14:30."
        ) from None
    return moment.replace(microsecond=moment.microsecond or time.max.microsecond)


def _parse(text: str) -> datetime:
    try:
        return datetime.combine(date.fromisoformat(text), time.max)
    except ValueError:
        return datetime.fromisoformat(text)
