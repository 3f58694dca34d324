"""Who has an account, and with which role. The site always keeps an active admin."""

import re
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from registry.activity.operations import audit
from registry.base import locks, permissions, validation
from registry.base.errors import NameTakenError, OperationError
from registry.models import AuditEntry, Invitation, Role, User

_USERNAME = re.compile(r"[\w.@+-]{1,150}")


@transaction.atomic
def set_role(person: User, role: str, admin: User) -> None:
    new = role_named(role)
    lock_as_admin(admin)
    person.refresh_from_db()
    if person.role != new:
        summary = f"changed {person}’s role from {person.role} to {new}"
        _alter(person, admin, "person.role_changed", summary, role=new.value)


@transaction.atomic
def set_active(person: User, active: bool, admin: User) -> None:
    lock_as_admin(admin)
    person.refresh_from_db()
    if person.is_active != active:
        word = "reactivated" if active else "deactivated"
        _alter(person, admin, f"person.{word}", f"{word} {person}", is_active=active)


def add(person: User, action: str, summary: str, **details: object) -> User:
    """Saves a new account, for an operation that holds the lock and has found that it may."""
    if not _USERNAME.fullmatch(person.username):
        raise OperationError("A username holds at most 150 letters, digits and the characters @ . + - _")
    if is_taken(person.username):
        raise NameTakenError(f"The username {person} is taken.")
    before = _reviewers()
    person.save()
    audit.record(
        person,
        action,
        summary,
        person=person.username,
        role=person.role,
        **details,
        **_second_reviewer(before),
    )
    return person


def lock() -> None:
    """Only one transaction at a time may alter accounts."""
    locks.advisory("people")


def lock_as_admin(admin: User) -> None:
    """Whoever held the lock before may have taken this admin's role."""
    permissions.require_person(admin, Role.ADMIN)
    lock()
    permissions.require_role(User.objects.get(pk=admin.pk), Role.ADMIN)


def is_taken(username: str) -> bool:
    """Sign-in compares names in upper case and its rate limit in lower case, so both must be unique."""
    taken = User.objects.values_list("username", flat=True)
    return username.upper().lower() in (name.upper().lower() for name in taken)


def role_named(text: str) -> Role:
    if (name := text.strip().lower()) not in Role.values:
        raise OperationError(f"A role is one of {', '.join(Role.values)}.")
    return Role(name)


def email_address(text: str) -> str:
    """It may be empty."""
    if address := validation.line(text, "An email address", 254):
        try:
            validate_email(address)
        except ValidationError:
            raise OperationError(f"“{address}” is not an email address.") from None
    return address


def _alter(person: User, admin: User, action: str, summary: str, **columns: object) -> None:
    before, was_active, was_admin = _reviewers(), person.is_active, person.is_admin
    User.objects.filter(pk=person.pk).update(**columns)
    if not User.objects.active(Role.ADMIN).exists():
        raise OperationError(f"{person} is the only active admin. Make somebody else an admin first.")
    person.refresh_from_db()
    audit.record(admin, action, summary, person=person.username, role=person.role, **_second_reviewer(before))
    # When rights return too, so that no stolen session or link works again, however they were lost.
    if person.is_active != was_active:
        _end_access(person)
    if person.is_admin != was_admin:
        _end_links_made_by(person)


def _end_access(person: User) -> None:
    """Their sessions and reset links. Tokens only pause, since servers hold them and must come back."""
    current = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    theirs = [session.pk for session in current if session.get_decoded().get(SESSION_KEY) == str(person.pk)]
    Session.objects.filter(pk__in=theirs).delete()
    _end_reset_links(User.objects.filter(pk=person.pk))
    person.refresh_from_db()


def _end_links_made_by(admin: User) -> None:
    """Their invitations, and the reset links that they made for others. Each would be a way back in."""
    now = timezone.now()
    Invitation.objects.filter(author=admin, revoked_at=None, accepted_by=None).update(revoked_at=now)
    since = now - timedelta(seconds=settings.PASSWORD_RESET_TIMEOUT)
    made = AuditEntry.objects.filter(actor=admin, action="account.reset_link_made", created_at__gte=since)
    _end_reset_links(User.objects.filter(username__in=[entry.details["person"] for entry in made]))


def _end_reset_links(people: QuerySet[User]) -> None:
    people.update(reset_round=F("reset_round") + 1)


def _reviewers() -> int:
    return User.objects.active(Role.REVIEWER).count()


def _second_reviewer(reviewers_before: int) -> dict[str, bool]:
    return {"review_possible": True} if reviewers_before == 1 and _reviewers() > 1 else {}
