from django.db import models

from registry.models.fields import ExactJSONField
from registry.models.runs import Run


class ModelResult(models.Model):
    """A model run's evaluation without its replies, or the one reply that the playground asked for."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="model_result")
    content = ExactJSONField()
    listed = ExactJSONField(default=dict, help_text="Each flag, and the numbers of the prompts that have it.")


class PromptResult(models.Model):
    """One prompt's replies. Each has a row, so that a page reads only those that it shows."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="prompt_results")
    number = models.PositiveIntegerField()
    content = ExactJSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="prompt_is_answered_once")]
