from typing import Any, ClassVar

from django.contrib.auth.models import AbstractUser, UserManager
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    """Each may do all that the ones before it may."""

    VIEWER = "viewer"
    AUTHOR = "author"
    REVIEWER = "reviewer"
    ADMIN = "admin"

    def and_above(self) -> list[Role]:
        roles = list(Role)
        return roles[roles.index(self) :]

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Role.VIEWER: "Reads templates and changes, comments, and pulls bundles.",
    Role.AUTHOR: "Also imports, edits, proposes, releases and rolls back.",
    Role.REVIEWER: "Also approves other people’s changes, or requests changes.",
    Role.ADMIN: "Also manages people, review policy, servers and webhooks.",
}


class Users(UserManager["User"]):
    def create_superuser(
        self, username: str, email: str | None = None, password: str | None = None, **columns: Any
    ) -> User:
        return super().create_superuser(username, email, password, **columns | {"role": Role.ADMIN})

    def active(self, role: Role) -> models.QuerySet[User]:
        """The active accounts that have at least this role."""
        return self.filter(is_active=True, role__in=role.and_above())


class User(AbstractUser):
    """A person who signs in. `token` is set while one of their tokens acts for them."""

    role = models.CharField(max_length=20, choices=Role, default=Role.VIEWER)
    wants_email = models.BooleanField(default=True, help_text="Whether notifications are emailed too.")
    reset_round = models.PositiveIntegerField(default=0, help_text="Goes up to end their reset links.")

    objects: ClassVar[Users] = Users()
    token: ApiToken | None = None

    def has_role(self, role: Role) -> bool:
        return self.is_active and self.role in role.and_above()

    @property
    def is_author(self) -> bool:
        return self.has_role(Role.AUTHOR)

    @property
    def is_reviewer(self) -> bool:
        return self.has_role(Role.REVIEWER)

    @property
    def is_admin(self) -> bool:
        return self.has_role(Role.ADMIN)


class ApiToken(models.Model):
    """A program's way to act for its owner. Only the hash of its secret is kept."""

    class Scope(models.TextChoices):
        READ = "read"
        WRITE = "write"
        GATEWAY = "gateway"

    owner = models.ForeignKey(User, models.PROTECT, related_name="api_tokens")
    name = models.CharField(max_length=100)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.READ)
    hash = models.CharField(max_length=71, unique=True)
    hint = models.CharField(max_length=16, help_text="The start of the secret, to recognise it by.")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class SetupLink(models.Model):
    """The one-time link that creates the first account."""

    hash = models.CharField(max_length=71, unique=True)


class Invitation(models.Model):
    """A one-time link that creates an account with a role."""

    hash = models.CharField(max_length=71, unique=True)
    role = models.CharField(max_length=20, choices=Role)
    email = models.EmailField(blank=True)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    accepted_by = models.OneToOneField(User, models.PROTECT, null=True, related_name="+")
