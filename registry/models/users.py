from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone


class User(AbstractUser):
    """A person who signs in."""


class ApiToken(models.Model):
    """A program's way to read bundles. Only the hash of its secret is kept."""

    owner = models.ForeignKey(User, models.PROTECT, related_name="api_tokens")
    name = models.CharField(max_length=100)
    hash = models.CharField(max_length=71, unique=True)
    hint = models.CharField(max_length=16, help_text="The start of the secret, to recognise it by.")
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class SetupLink(models.Model):
    """The one-time link that creates the first account."""

    hash = models.CharField(max_length=71, unique=True)

    def __str__(self) -> str:
        return self.hash
