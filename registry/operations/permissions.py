"""Who may do what."""

from django.core.exceptions import PermissionDenied

from registry.models import User


def require_author(user: User) -> None:
    """Every active account may import, save, fork and label."""
    if not (user.is_authenticated and user.is_active):
        raise PermissionDenied("Sign in with an active account to do this.")
