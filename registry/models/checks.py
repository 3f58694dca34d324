from functools import cached_property

from django.db import models

import rolecall
from registry.models.fields import ExactJSONField
from registry.models.runs import Run
from registry.models.versions import Version


class Check(models.Model):
    """A version checked under one revision of the rules and of its template's cases.

    The row is made with its run, and the result is written once.
    """

    version = models.ForeignKey(Version, models.PROTECT, related_name="checks")
    rules_revision = models.CharField(max_length=71)
    cases_revision = models.PositiveIntegerField()
    run = models.OneToOneField(Run, models.PROTECT, related_name="+", help_text="The latest try.")

    result = ExactJSONField(null=True, help_text="The report.")
    cases = ExactJSONField(null=True, help_text="Each case's name, and a hash of its conversation and IDs.")
    errors = models.PositiveIntegerField(null=True)
    warnings = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version", "rules_revision", "cases_revision"], name="check_is_unique"
            )
        ]

    @property
    def done(self) -> bool:
        return self.errors is not None

    @property
    def failed(self) -> bool:
        return self.run.state == Run.State.FAILED

    @property
    def pending(self) -> bool:
        return not (self.done or self.failed)

    @cached_property
    def report(self) -> rolecall.Report:
        return rolecall.Report.model_validate(self.result)
