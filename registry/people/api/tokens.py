"""API tokens. Only a person who is signed in can create or revoke one."""

from datetime import datetime
from typing import Annotated, Literal

from django.http import HttpRequest
from ninja import Query

from registry import models
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Moment, Name, Page, Shown, Window, one_of
from registry.people.operations import tokens

router = Subject("tokens")

_IN_PERSON = needs(models.Role.VIEWER, person=True)


class ApiToken(Shown):
    id: int
    name: str
    owner: Name
    scope: Annotated[str, one_of(models.ApiToken.Scope)]
    hint: str
    """The start of the secret."""
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None
    revoked_at: datetime | None


class CreatedToken(ApiToken):
    secret: str
    """It is not shown again."""


class NewToken(Given):
    name: str
    scope: Literal["read", "write", "gateway"] = "read"
    expires_at: Moment | None = None


@router.get("/tokens", response=Page[ApiToken])
def list_tokens(request: HttpRequest, query: Query[Window]) -> Page[ApiToken]:
    """List your tokens, newest first.

    An admin gets everybody's.
    """
    return query.page(tokens.visible_to(actor(request)), ApiToken.of)


@router.post("/tokens", response={201: CreatedToken}, openapi_extra=_IN_PERSON)
def create_token(request: HttpRequest, body: NewToken) -> CreatedToken:
    """Create a token.

    The scope gateway reads, and reports a gateway's counts. It and write take an author.
    """
    secret = tokens.create_token(actor(request), body.name, body.scope, body.expires_at)
    token = models.ApiToken.objects.get(hash=tokens.hash_secret(secret))
    return CreatedToken.of(token, secret=secret)


@router.delete("/tokens/{int:token_id}", response={204: None}, openapi_extra=_IN_PERSON)
def revoke_token(request: HttpRequest, token_id: int) -> None:
    """Revoke a token.

    Another's takes an admin.
    """
    tokens.revoke_token(find.row(tokens.visible_to(actor(request)), token_id), actor(request))
