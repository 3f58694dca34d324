"""The first account, and the one-time link that creates it."""

import secrets

from django.core.exceptions import PermissionDenied
from django.db import transaction

from registry.models import SetupLink, User
from registry.operations.tokens import hash_secret


@transaction.atomic
def issue_setup_key() -> str | None:
    """A new key, which voids the earlier ones, or None once there is an account."""
    SetupLink.objects.all().delete()
    if User.objects.exists():
        return None
    key = secrets.token_urlsafe(24)
    SetupLink.objects.create(hash=hash_secret(key))
    return key


def is_setup_key(key: str) -> bool:
    return SetupLink.objects.filter(hash=hash_secret(key)).exists() and not User.objects.exists()


@transaction.atomic
def create_first_account(key: str, username: str, password: str) -> User:
    used, _ = SetupLink.objects.filter(hash=hash_secret(key)).delete()
    if not used or User.objects.exists():
        raise PermissionDenied("This link has been used, or replaced by a newer one.")
    return User.objects.create_superuser(username, None, password)
