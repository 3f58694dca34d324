"""Accounts and invitations."""

from datetime import datetime
from typing import Annotated

from django.db.models.functions import Lower
from django.http import HttpRequest
from django.urls import reverse
from ninja import Query

from registry import models
from registry.base import links
from registry.base.api import find
from registry.base.api.auth import actor, admin
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Name, Page, Shown, Window, one_of
from registry.people.operations import account_mail, invitations, passwords, people

router = Subject("people")

_ADMIN = needs(models.Role.ADMIN)
_IN_PERSON = needs(models.Role.ADMIN, person=True)


class Person(Shown):
    username: str
    email: str
    role: Annotated[str, one_of(models.Role)]
    is_active: bool
    date_joined: datetime
    last_login: datetime | None


class Invitation(Shown):
    id: int
    role: Annotated[str, one_of(models.Role)]
    email: str
    author: Name
    created_at: datetime
    expires_at: datetime


class Link(Shown):
    url: str
    """It works once, and is not shown again."""


class CreatedInvitation(Link, Invitation):
    emailed: bool


class NewRole(Given):
    role: Annotated[str, one_of(models.Role)]


class NewInvitation(NewRole):
    email: str = ""


def _person(request: HttpRequest, username: str) -> models.User:
    """Others do not learn from a 404 which accounts exist."""
    admin(request)
    return find.person(username)


@router.get("/people", response=Page[Person], openapi_extra=_ADMIN)
def list_people(request: HttpRequest, query: Query[Window]) -> Page[Person]:
    """List accounts by name."""
    admin(request)
    return query.page(models.User.objects.order_by(Lower("username"), "pk"), Person.of)


@router.get("/people/{username}", response=Person, openapi_extra=_ADMIN)
def get_person(request: HttpRequest, username: str) -> Person:
    """Get an account."""
    return Person.of(_person(request, username))


@router.put("/people/{username}/role", response=Person, openapi_extra=_IN_PERSON)
def set_role(request: HttpRequest, username: str, body: NewRole) -> Person:
    """Set an account's role."""
    person = _person(request, username)
    people.set_role(person, body.role, actor(request))
    return Person.of(person)


@router.post("/people/{username}/deactivate", response=Person, openapi_extra=_IN_PERSON)
def deactivate_person(request: HttpRequest, username: str) -> Person:
    """Deactivate an account, which stops its tokens and ends its sessions, invitations and reset links."""
    person = _person(request, username)
    people.set_active(person, False, actor(request))
    return Person.of(person)


@router.post("/people/{username}/reactivate", response=Person, openapi_extra=_IN_PERSON)
def reactivate_person(request: HttpRequest, username: str) -> Person:
    """Reactivate an account."""
    person = _person(request, username)
    people.set_active(person, True, actor(request))
    return Person.of(person)


@router.post("/people/{username}/reset-link", response={201: Link}, openapi_extra=_IN_PERSON)
def make_reset_link(request: HttpRequest, username: str) -> Link:
    """Make a link with which a person sets a new password."""
    key = passwords.issue_reset_key(_person(request, username), actor(request))
    return Link(url=links.absolute(request, reverse("registry:reset-password", args=[key])))


@router.get("/invitations", response=Page[Invitation], openapi_extra=_ADMIN)
def list_invitations(request: HttpRequest, query: Query[Window]) -> Page[Invitation]:
    """List the invitations that can still be used, newest first."""
    admin(request)
    return query.page(invitations.pending(), Invitation.of)


@router.post("/invitations", response={201: CreatedInvitation}, openapi_extra=_IN_PERSON)
def invite(request: HttpRequest, body: NewInvitation) -> CreatedInvitation:
    """Make a link that creates one account.

    It is emailed if it has an address and the site has email.
    """
    invitation, key = invitations.invite(actor(request), body.role, body.email)
    url = links.absolute(request, reverse("registry:invitation", args=[key]))
    emailed = account_mail.send_invitation(invitation, url)
    return CreatedInvitation.of(invitation, url=url, emailed=emailed)


@router.delete("/invitations/{int:invitation_id}", response={204: None}, openapi_extra=_IN_PERSON)
def revoke_invitation(request: HttpRequest, invitation_id: int) -> None:
    """Revoke an invitation."""
    user = admin(request)
    invitations.revoke(find.row(models.Invitation.objects.all(), invitation_id), user)
