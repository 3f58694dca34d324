"""Passwords, and the links that reset them. A link ends with its use, or with the next sign-in."""

from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import PermissionDenied
from django.db import transaction

from registry.activity.operations import audit
from registry.base import permissions
from registry.base.errors import OperationError
from registry.models import User
from registry.people.operations import people


def _links(person: User) -> PasswordResetTokenGenerator:
    """The salt holds `reset_round`, so raising that voids the person's links."""
    generator = PasswordResetTokenGenerator()
    generator.key_salt += str(person.reset_round or "")
    return generator


@transaction.atomic
def change(user: User, password: str) -> None:
    """The caller has checked the current password."""
    permissions.require_person(user)
    _set(user, password, "account.password_changed", "changed their password")


@transaction.atomic
def issue_reset_key(person: User, admin: User | None) -> str:
    """With no admin, it is for whoever has a shell on the server."""
    if admin:
        people.lock_as_admin(admin)
    person.refresh_from_db()
    if not person.is_active:
        raise OperationError(f"{person} is deactivated. Reactivate the account first.")
    return _issue(person, admin, f"made a password reset link for {person}")


@transaction.atomic
def request_reset_keys(email: str) -> list[tuple[User, str]]:
    """An account with no password gets none, so that the provider alone decides whether it signs in."""
    owners = User.objects.filter(email__iexact=email, is_active=True).exclude(email="")
    return [
        (person, _issue(person, None, f"was asked to email a password reset link to {person}"))
        for person in owners
        if person.has_usable_password()
    ]


def owner_of(key: str) -> User | None:
    number, _, token = key.partition("-")
    if not (number.isdecimal() and len(number) < 19):
        return None
    person = User.objects.filter(pk=int(number), is_active=True).first()
    return person if person and _links(person).check_token(person, token) else None


@transaction.atomic
def reset(key: str, password: str) -> User:
    people.lock()
    person = owner_of(key)
    if person is None:
        raise PermissionDenied("This link has been used, or it has expired.")
    _set(person, password, "account.password_reset", "set a new password through a reset link")
    return person


def _issue(person: User, actor: User | None, summary: str) -> str:
    audit.record(actor, "account.reset_link_made", summary, person=person.username)
    return f"{person.pk}-{_links(person).make_token(person)}"


def _set(user: User, password: str, action: str, summary: str) -> None:
    user.set_password(password)
    user.save(update_fields=["password"])
    audit.record(user, action, summary)
