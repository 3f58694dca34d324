from django.db import models

from registry.models.fields import ExactJSONField
from registry.models.versions import Version


class Diff(models.Model):
    """The token diff of two versions, kept so that it is worked out once. It can be lost at any time."""

    before = models.ForeignKey(Version, models.PROTECT, related_name="+")
    after = models.ForeignKey(Version, models.PROTECT, related_name="+")
    basis = models.CharField(max_length=100, help_text="The revisions of the code and of the cases.")
    result = ExactJSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["before", "after"], name="diff_is_unique")]
