"""API tokens. A token acts with its owner's current role, limited by its scope."""

import secrets
from contextlib import suppress
from datetime import datetime, timedelta

from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from registry.activity.operations import audit
from registry.base import permissions, validation
from registry.base.errors import OperationError
from registry.models import ApiToken, Role, User
from rolecall.tokens.snapshot import hash_of

# A use is recorded at most this often, so that servers pulling bundles do not queue for the write lock.
_LAST_USE_PRECISION = timedelta(minutes=1)
_OF_AUTHORS = (ApiToken.Scope.WRITE, ApiToken.Scope.GATEWAY)


@transaction.atomic
def create_token(owner: User, name: str, scope: str = "read", expires_at: datetime | None = None) -> str:
    """Gives the token's secret, which cannot be had again."""
    permissions.require_person(owner, Role.AUTHOR if scope in _OF_AUTHORS else Role.VIEWER)
    name = validation.line(name, "A token's name", 100)
    if not name:
        raise OperationError("Name the token after what will use it.")
    if scope not in ApiToken.Scope.values:
        raise OperationError("A token's scope is read, write or gateway.")
    if expires_at and (timezone.is_naive(expires_at) or expires_at <= timezone.now()):
        raise OperationError("A token's expiry must be in the future, with a time zone.")
    secret = f"rc_{secrets.token_hex(24)}"
    token = ApiToken.objects.create(
        owner=owner, name=name, scope=scope, hash=hash_secret(secret), hint=secret[:9], expires_at=expires_at
    )
    expiry = expires_at.isoformat() if expires_at else None
    summary = f"created the {scope} token “{name}”"
    audit.record(owner, "token.created", summary, token=token.pk, scope=str(scope), expires_at=expiry)
    return secret


@transaction.atomic
def revoke_token(token: ApiToken, user: User) -> None:
    permissions.require_person(user)
    if token.owner_id != user.pk and not user.is_admin:
        raise PermissionDenied("Only its owner or an admin can revoke a token.")
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        whose = "the" if token.owner_id == user.pk else f"{token.owner}’s"
        audit.record(user, "token.revoked", f"revoked {whose} token “{token}”", token=token.pk)


def visible_to(user: User) -> QuerySet[ApiToken]:
    """A person's own tokens, or everybody's for an admin. The newest is first."""
    every = ApiToken.objects.select_related("owner").order_by("-pk")
    return every if user.is_admin else every.filter(owner=user)


def authenticate(secret: str) -> ApiToken | None:
    """The token, whose `owner` is ready to be given to operations."""
    try:
        token = ApiToken.objects.select_related("owner").get(hash=hash_secret(secret))
    except ApiToken.DoesNotExist:
        return None
    if token.revoked_at or token.expired or not token.owner.is_active:
        return None
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > _LAST_USE_PRECISION:
        with suppress(DatabaseError):  # A full disk must not keep servers from their bundles.
            ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    token.owner.token = token
    return token


def hash_secret(secret: str) -> str:
    return hash_of(secret.encode(errors="replace"))
