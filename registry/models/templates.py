from collections.abc import Iterable
from typing import TYPE_CHECKING

from django.db import models
from django.urls import reverse
from django.utils import timezone

from registry.models.fields import ExactJSONField

if TYPE_CHECKING:
    import rolecall
    from registry.models.versions import Version


PRODUCTION = "production"


def protected_at_first() -> list[str]:
    return [PRODUCTION]


class Template(models.Model):
    """A named line of versions. It always has at least one."""

    name = models.SlugField(max_length=100, unique=True)
    forked_from = models.ForeignKey("Version", models.PROTECT, null=True, related_name="forks")
    cases_revision = models.PositiveIntegerField(default=0, help_text="Counts the changes to its cases.")
    created_at = models.DateTimeField(default=timezone.now)

    protected_labels = ExactJSONField(default=protected_at_first)
    approvals = models.PositiveSmallIntegerField(
        default=1, help_text="What a protected label's release needs."
    )

    follows_upstream = models.BooleanField(
        default=False, help_text="Whether the hub is checked on a schedule."
    )

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("registry:template", args=[self.name])

    def lock(self) -> Template:
        """Make its other writers wait until the current transaction ends. Gives the row as it is now."""
        # The same kind of lock as `registry.base.locks.held`, which says why.
        return Template.objects.select_for_update(no_key=True).get(pk=self.pk)

    @staticmethod
    def lock_all(ids: Iterable[int]) -> None:
        """Always in the order of their IDs, so that two writers never wait for each other."""
        for pk in sorted(set(ids)):
            Template(pk=pk).lock()

    def latest_version(self) -> Version:
        return self.versions.latest("number")

    def to_cases(self) -> list[rolecall.Case]:
        """Sorted here, since a report names the first that shows a fault, and each database has its order."""
        return [case.to_case() for case in sorted(self.cases.all(), key=lambda case: case.name)]
