"""Who may do what. Every active account may read."""

from django.core.exceptions import PermissionDenied

from registry.models import ApiToken, Role, User

_NAMES = {Role.AUTHOR: "an author", Role.REVIEWER: "a reviewer", Role.ADMIN: "an admin"}


def require_role(user: User, role: Role) -> None:
    """Enough for reading what only this role may read."""
    if not (user.is_authenticated and user.is_active):
        raise PermissionDenied("Sign in with an active account to do this.")
    if not user.has_role(role):
        raise PermissionDenied(f"Only {_NAMES[role]} can do this, and your role is {user.role}.")


def require_writer(user: User, role: Role = Role.VIEWER) -> None:
    require_role(user, role)
    if user.token and user.token.scope != ApiToken.Scope.WRITE:
        raise PermissionDenied("This token can only read. Create one with the scope write.")


def require_author(user: User) -> None:
    require_writer(user, Role.AUTHOR)


def require_gateway(user: User) -> None:
    require_role(user, Role.AUTHOR)
    if not user.token or user.token.scope != ApiToken.Scope.GATEWAY:
        raise PermissionDenied("Only a token with the scope gateway can report counts.")


def require_person(user: User, role: Role = Role.VIEWER) -> None:
    """For approving, and for all that could stand in for an approval: policy, people and tokens."""
    require_role(user, role)
    if user.token:
        raise PermissionDenied("A token cannot do this. Sign in to the site.")
