"""API tokens."""

import secrets
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.utils import timezone

from registry.errors import OperationError
from registry.models import ApiToken, User
from registry.operations import permissions, wording
from rolecall.tokens.snapshot import hash_of

# Last use is kept this roughly, so that a fleet pulling bundles does not queue for the write lock.
_LAST_USE_PRECISION = timedelta(minutes=1)


def create_token(owner: User, name: str) -> str:
    """Gives the token's secret, which cannot be had again."""
    permissions.require_author(owner)
    name = wording.line(name, "A token's name", 100)
    if not name:
        raise OperationError("Name the token after what will use it.")
    secret = f"rc_{secrets.token_hex(24)}"
    ApiToken.objects.create(owner=owner, name=name, hash=hash_secret(secret), hint=secret[:9])
    return secret


def revoke_token(token: ApiToken, user: User) -> None:
    permissions.require_author(user)
    if token.owner_id != user.pk:
        raise PermissionDenied("Only its owner can revoke a token.")
    ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now())


def authenticate(secret: str) -> ApiToken | None:
    token = ApiToken.objects.filter(hash=hash_secret(secret), revoked_at=None, owner__is_active=True).first()
    now = timezone.now()
    if token and (token.last_used_at is None or now - token.last_used_at > _LAST_USE_PRECISION):
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def hash_secret(secret: str) -> str:
    return hash_of(secret.encode(errors="replace"))
