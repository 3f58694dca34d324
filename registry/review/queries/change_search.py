"""The list of changes, for the page and the API."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from registry.base.validation import storable
from registry.models import Change, Review, Role, User, standing_reviews


@dataclass(frozen=True)
class Filters:
    """One that is empty lets everything through. `text` is looked for in titles."""

    state: str = ""
    template: str = ""
    author: str = ""
    text: str = ""
    waiting_for: User | None = None


def changes(filters: Filters) -> QuerySet[Change]:
    """The most recently updated first."""
    given = {
        "state": filters.state.lower(),
        "template__name": filters.template.lower(),
        "author__username__iexact": filters.author,
        "title__icontains": filters.text,
    }
    found = Change.objects.filter(
        **{key: storable(text.strip()[:200]) for key, text in given.items() if text.strip()}
    )
    if filters.waiting_for:
        found = found.filter(_waits_for(filters.waiting_for), state=Change.State.OPEN)
    return found.order_by("-updated_at", "-pk")


def _waits_for(user: User) -> Q:
    """A change waits for its author once reviewed, and for each reviewer who was asked.

    If no reviewer was asked, it waits for all of them until it is reviewed, or while its author cannot act.
    """
    this_round = {"change": OuterRef("pk"), "round": OuterRef("round")}
    waits = Q(Exists(Review.objects.filter(**this_round)), author=user)
    if user.is_reviewer:
        able = User.objects.active(Role.REVIEWER)
        reviewed = Exists(standing_reviews.latest().filter(reviewer__in=able, **this_round))
        asked = Change.requested.through.objects.filter(change=OuterRef("pk"), user__in=able)
        wrote = Exists(Change.writers.through.objects.filter(change=OuterRef("pk"), user=user))
        has_author = Exists(User.objects.active(Role.AUTHOR).filter(pk=OuterRef("author")))
        unclaimed = Q(~reviewed, ~wrote) | Q(reviewed, ~has_author)
        waits |= Q(Exists(asked.filter(user=user))) | Q(~Exists(asked), unclaimed)
    return waits
